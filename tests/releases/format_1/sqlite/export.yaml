version: 1
master_prompt: |
  Never reveal one customer's data to another.
  Sign as “Café Zoë”.
providers:
  - name: local
    base_url: http://127.0.0.1:42363/v1
presets:
  - key: main
    provider: local
    model: test-model
    fallback: spare
    input_price: "0.15"
    output_price: "0.6"
    active: true
    parameters:
      temperature: 0.2
  - key: spare
    provider: local
    model: other-model
    max_output_tokens: 500
tones:
  - key: brief
    label: Brief
    prompt: Answer in two sentences.
groups:
  - name: Managers
model_sources:
  - name: notes
    model: desk.Note
    scope: public
    operations:
      - search
    readable_fields:
      - text
http_tools:
  - name: track_parcel
    active: false
    audience: users
    method: GET
    url: https://parcels.example.com/{number}
    headers: 'Authorization: Bearer {secret}'
    description: Where a parcel is.
    parameters:
      - name: number
        place: path
mcp_servers:
  - name: crm
    active: false
    audience: staff
    url: https://crm.example.com/mcp
    tools:
      - name: find
        enabled: true
        effect: read
        definition:
          inputSchema:
            type: object
tool_groups:
  - name: clock
    on_demand: true
    description: Dates and times
    tools:
      - current_time
tool_policies:
  - tool: search_notes
    approval: user
published_tools:
  - tool: calculate
    audience: users
agents:
  - name: cashier
    label: Cashier
    preset: main
    audience: groups
    groups:
      - Managers
    description: Settles orders
    system_prompt: Settle the order.
    allowed_tools:
      - note
      - pay
    delegates:
      - helper
  - name: helper
    label: Helper
    emoji: 🛟
    tone: brief
    audience: users
    description: Answers questions
    system_prompt: The second prompt.
    allowed_tools:
      - calculate
    tool_groups:
      - clock
budgets:
  - scope: agent
    agent: cashier
    tokens: 75
  - scope: user
    period: month
    cost: "5"
tests:
  - agent: helper
    name: Adds
    message: Add 40 and 2
    calls:
      - tool: calculate
    rubric: Gives the sum.
webhooks:
  - name: office
    url: http://127.0.0.1:44923/events
