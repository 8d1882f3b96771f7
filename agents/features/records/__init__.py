"""Reading one of the host's rows for an agent, and writing its output back."""
