"""Starts an agent unasked: when a row is saved, on a schedule, or when another system posts to an address."""
