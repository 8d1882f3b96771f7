# A small suite for choosing a model: six questions that need the calculator, and four that need no tool.
# The cases are model-written.
#
#   steward import examples/calculator-tests.yaml
#   steward eval calculator
version: 1
agents:
  - name: calculator
    description: Does sums with a calculator.
    allowed_tools: [calculate]
    use_master_prompt: false
    max_turns: 3
    system_prompt: >-
      You are a helpful assistant. Use the calculate tool for arithmetic, and give its result.
      Answer other questions directly, without a tool. Be brief.
tests:
  - agent: calculator
    name: Addition
    message: What is 4817 plus 2956?
    calls: [{tool: calculate, arguments: {operation: add}}]
    matches: '\b7,?773\b'
  - agent: calculator
    name: Subtraction
    message: Subtract 389 from 1204.
    calls: [{tool: calculate, arguments: {operation: subtract, a: 1204, b: 389}}]
    matches: '\b815\b'
  - agent: calculator
    name: Multiplication in words
    message: A box holds 48 pens. How many pens are in 37 boxes?
    calls: [{tool: calculate, arguments: {operation: multiply}}]
    matches: '\b1,?776\b'
  - agent: calculator
    name: Division
    message: What is 987 divided by 12?
    calls: [{tool: calculate, arguments: {operation: divide, a: 987, b: 12}}]
    contains: ["82.25"]
  - agent: calculator
    name: Power
    message: What is 3 to the power of 9?
    calls: [{tool: calculate, arguments: {operation: power, a: 3, b: 9}}]
    matches: '\b19,?683\b'
  - agent: calculator
    name: Follow-up
    history:
      - {role: user, content: "What is 25 times 14?"}
      - {role: assistant, content: 25 times 14 is 350.}
    message: Now divide that by 8.
    calls: [{tool: calculate, arguments: {operation: divide, a: 350, b: 8}}]
    contains: ["43.75"]
  - agent: calculator
    name: Greeting
    message: Hello! How are you?
    no_tool: true
  - agent: calculator
    name: Capital city
    message: What is the capital of France?
    no_tool: true
    contains: [Paris]
  - agent: calculator
    name: A number that is no sum
    message: Who wrote the novel 1984?
    no_tool: true
    contains: [Orwell]
  - agent: calculator
    name: Opposite
    message: What is the opposite of "cold"?
    no_tool: true
    matches: '(?i)\b(hot|warm)\b'
