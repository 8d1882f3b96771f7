"""Turns the journal into the request of a model call, and keeps the files that go with messages."""
