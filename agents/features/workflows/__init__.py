"""Agents that follow a list of steps instead of a model."""
