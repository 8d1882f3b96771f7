version: 1
master_prompt: |
  Never reveal one customer's data to another.
  Sign as “Café Zoë”.
agents:
  - name: support
    emoji: 👩‍🚀
    description: Answers customers
    system_prompt: |-
      Be kind.

      Be brief.
    preset: fast
    tone: brief
    allowed_tools: [calculate, track_parcel, search_goods, crm__find]
    tool_groups: [clock]
    delegates: [billing]
    audience: groups
    groups: [Managers]
  - name: billing
    delegates: [support]
    use_master_prompt: false
    output_schema: {type: object, properties: {total: {type: number}, paid: {enum: ["yes", "no"]}}}
providers:
  - {name: local, kind: compatible, base_url: "http://127.0.0.1:8080/v1", api_key_env: LOCAL_KEY}
presets:
  - {key: fast, provider: local, model: "1.10", max_output_tokens: 2000, fallback: slow}
  - key: slow
    provider: local
    model: large
    parameters: {temperature: 0.2, min_p: 1e-5}
    input_price: 0.15
    output_price: "0.60"
    active: true
tones:
  - {key: brief, label: Brief, prompt: Answer in two sentences.}
groups:
  - name: Managers
model_sources:
  - {name: goods, model: shop.Product, scope: public, operations: [search], readable_fields: [name]}
http_tools:
  - name: track_parcel
    active: false
    description: Where a parcel is.
    method: GET
    url: https://parcels.example.com/{number}
    headers: "Authorization: Bearer {secret}"
    audience: users
    parameters:
      - {name: number, place: path}
      - {name: language, required: false}
mcp_servers:
  - name: crm
    url: https://crm.example.com/mcp
    audience: staff
    tools:
      - {name: find, enabled: true, effect: read, definition: {name: find, inputSchema: {type: object}}}
tool_groups:
  - {name: clock, description: Dates and times, tools: [current_time], on_demand: true}
tool_policies:
  - {tool: calculate, approval: user}
budgets:
  - {scope: agent, agent: support, period: day, cost: "5.00"}
  - {scope: group, group: Managers, period: month, tokens: 1000000}
