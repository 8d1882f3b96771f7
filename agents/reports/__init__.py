"""What the log amounts to: costs, run and tool totals, the state of budgets, and who is at fault."""
