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
sign_ins:
  - {name: depot, flow: client_credentials, url: "$depot", token_url: "$depot/token", client_id: steward,
     client_secret: for-the-depot}
http_tools:
  - {name: stock, description: What is in stock., method: GET, audience: users, url: "$depot/stock", sign_in: depot}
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
knowledge:
  - {name: policies, description: Returns and delivery, language: en, audience: visitors}
agents:
  - {name: front_desk, system_prompt: Greet them., audience: visitors, knowledge: [policies], memory: true,
     allowed_tools: [hand_over]}
  - {name: storekeeper, system_prompt: Look it up., audience: users, allowed_tools: [stock]}
  - {name: helper, emoji: 🛟, description: Answers questions, system_prompt: The first prompt., tone: brief,
     allowed_tools: [calculate], tool_groups: [clock], audience: users}
  - {name: cashier, description: Settles orders, system_prompt: Settle the order., preset: main,
     allowed_tools: [note, pay], delegates: [helper], audience: groups, groups: [Managers]}
workflows:
  - name: quote
    audience: users
    steps:
      - {key: first, tool: note, args: {text: "{input.message}"}}
      - {key: manager, approval: "May we go on after {first.result}?"}
      - {key: last, say: "Agreed: {first.result}"}
triggers:
  - {name: orders, event: request, secret: $webhook_secret, agent: helper, message: Sort this order., run_as: admin}
  - {name: weekly, schedule: "0 8 * * 1", timezone: Europe/Paris, agent: helper, message: Sum up., run_as: admin}
channels:
  - {name: wa, kind: whatsapp, agent: front_desk, account: "1001", token: EAAtoken, secret: app-secret,
     verify_token: let-me-in, base_url: "$whatsapp/v27.0"}
budgets:
  # Five calls of 15 tokens. The waiting run and its child have made four.
  - {scope: agent, agent: cashier, period: day, tokens: 75}
  - {scope: user, period: month, cost: "5.00"}
tests:
  - {agent: helper, name: Adds, message: Add 40 and 2, calls: [{tool: calculate}], rubric: Gives the sum.}
webhooks:
  - {name: office, url: "$receiver", secret: $webhook_secret}
