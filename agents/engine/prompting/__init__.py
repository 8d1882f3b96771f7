"""Turns the journal into the request of a model call, and reads an answer that must be data."""
