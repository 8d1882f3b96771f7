version: 1
master_prompt: |
  Never reveal one customer's data to another.
  Sign as “Café Zoë”.
providers:
  - name: local
    base_url: http://127.0.0.1:34477/v1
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
sign_ins:
  - name: depot
    flow: client_credentials
    url: http://127.0.0.1:37925
    token_url: http://127.0.0.1:37925/token
    client_id: steward
http_tools:
  - name: stock
    audience: users
    sign_in: depot
    method: GET
    url: http://127.0.0.1:37925/stock
    description: What is in stock.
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
knowledge:
  - name: policies
    audience: visitors
    description: Returns and delivery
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
  - name: front_desk
    label: Front Desk
    audience: visitors
    memory: true
    system_prompt: Greet them.
    allowed_tools:
      - hand_over
    knowledge:
      - policies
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
  - name: storekeeper
    label: Storekeeper
    audience: users
    system_prompt: Look it up.
    allowed_tools:
      - stock
budgets:
  - scope: agent
    agent: cashier
    tokens: 75
  - scope: user
    period: month
    cost: "5"
workflows:
  - name: quote
    label: Quote
    audience: users
    steps:
      - key: first
        tool: note
        args:
          text: '{input.message}'
      - key: manager
        approval: May we go on after {first.result}?
      - key: last
        say: 'Agreed: {first.result}'
tests:
  - agent: helper
    name: Adds
    message: Add 40 and 2
    calls:
      - tool: calculate
    rubric: Gives the sum.
webhooks:
  - name: office
    url: http://127.0.0.1:37773/events
triggers:
  - name: orders
    event: request
    agent: helper
    run_as: admin
    message: Sort this order.
  - name: weekly
    schedule: 0 8 * * 1
    timezone: Europe/Paris
    agent: helper
    run_as: admin
    message: Sum up.
channels:
  - name: wa
    kind: whatsapp
    agent: front_desk
    account: "1001"
    base_url: http://127.0.0.1:36877/v27.0
