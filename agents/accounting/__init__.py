"""What model calls cost: prices, budgets, and the daily totals."""
