"""HTTP to a model server. Slow to import, so it is loaded at the first call."""
