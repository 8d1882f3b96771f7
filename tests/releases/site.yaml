# What record.py imports. It fills in the names that start with $.
version: 1
master_prompt: |
  Never reveal one customer's data to another.
  Sign as “Café Zoë”.
providers:
  - {name: local, kind: compatible, base_url: "$model", api_key: $provider_key}
presets:
  - {key: main, provider: local, model: test-model, input_price: "0.15", output_price: "0.60", fallback: spare,
     parameters: {temperature: 0.2}, active: true}
  - {key: spare, provider: local, model: other-model, max_output_tokens: 500}
tones:
  - {key: brief, label: Brief, prompt: Answer in two sentences.}
groups:
  - name: Managers
model_sources:
  - {name: notes, model: desk.Note, scope: public, operations: [search], readable_fields: [text]}
http_tools:
  - {name: track_parcel, active: false, description: Where a parcel is., method: GET, audience: users,
     url: "https://parcels.example.com/{number}", headers: "Authorization: Bearer {secret}", secret: for-parcels,
     parameters: [{name: number, place: path}]}
mcp_servers:
  - {name: crm, active: false, url: "https://crm.example.com/mcp", audience: staff,
     tools: [{name: find, enabled: true, effect: read, definition: {inputSchema: {type: object}}}]}
tool_groups:
  - {name: clock, description: Dates and times, tools: [current_time], on_demand: true}
tool_policies:
  - {tool: search_notes, approval: user}
published_tools:
  - {tool: calculate, audience: users}
agents:
  - {name: helper, emoji: 🛟, description: Answers questions, system_prompt: The first prompt., tone: brief,
     allowed_tools: [calculate], tool_groups: [clock], audience: users}
  - {name: cashier, description: Settles orders, system_prompt: Settle the order., preset: main,
     allowed_tools: [note, pay], delegates: [helper], audience: groups, groups: [Managers]}
budgets:
  # Five calls of 15 tokens. The waiting run and its child have made four.
  - {scope: agent, agent: cashier, period: day, tokens: 75}
  - {scope: user, period: month, cost: "5.00"}
tests:
  - {agent: helper, name: Adds, message: Add 40 and 2, calls: [{tool: calculate}], rubric: Gives the sum.}
webhooks:
  - {name: office, url: "$receiver", secret: $webhook_secret}
