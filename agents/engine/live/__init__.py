"""Text on its way to listeners while a model writes it."""
