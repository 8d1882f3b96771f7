"""The things that a run does: one class for each kind of step, and the code that takes it."""
