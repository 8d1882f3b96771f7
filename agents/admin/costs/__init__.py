"""Budgets and the cost report."""
