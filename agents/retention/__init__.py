"""Removing text from the log: by age, by an agent's choice, and with its user or conversation."""
