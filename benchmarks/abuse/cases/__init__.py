"""One module for each abuse."""
