"""What the workers do for a base. `job` is where to start reading."""
