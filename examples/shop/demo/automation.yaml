# Work that follows fixed steps, or that nobody asks for.
version: 1
agents:
  - name: ticket_sorter
    label: Ticket sorter
    emoji: 🗂️
    description: Says which team should take a ticket, and whether it is urgent.
    system_prompt: >-
      You sort the tickets of a small clothes shop. A ticket is urgent only if money was taken wrongly,
      or if the customer names a date within three days.
triggers:
  - name: triage
    event: create
    model: shop.Ticket
    fields: [subject, message]
    agent: ticket_sorter
    message: Sort this ticket.
    write_back: {team: team, urgent: urgent}
    run_as: manager
    budget_tokens: 200000
  - name: weekly_summary
    schedule: "0 8 * * 1"
    agent: shop_analyst
    message: Sum up the sales of the last seven days, and list the tickets that are still open.
    mail_to: [manager@example.com]
    run_as: manager
workflows:
  - name: return_order
    label: Return an order
    emoji: 📦
    description: Send the number of a delivered order to have it refunded.
    audience: users
    starters: [A-1001]
    steps:
      - {key: order, tool: track_order, args: {order_number: "{input.message}"}, may_fail: true}
      - key: not_found
        say: I found no order of yours with that number. Send just the number, such as A-1001.
        when: "{order.succeeded} = false"
      - key: not_delivered
        say: "Only a delivered order can be returned, and this one is {order.result.status}."
        when: ["{order.succeeded} = true", "{order.result.status} != delivered"]
      - key: confirm_return
        approval: "Will you send back everything in order {input.message}?"
        approver: user
        when: "{order.result.status} = delivered"
        may_fail: true
      # The tool itself waits for a manager.
      - key: refund
        tool: refund_order
        args: {order_number: "{input.message}"}
        when: "{confirm_return.succeeded} = true"
        may_fail: true
      - key: refunded
        say: "We have refunded {refund.result.refunded} euros for order {refund.result.order}."
        when: "{refund.succeeded} = true"
      - key: not_refunded
        say: The order has not been refunded.
        when: ["{order.result.status} = delivered", "{refund.succeeded} = false"]
