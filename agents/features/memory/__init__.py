"""Short facts that an agent keeps about a signed-in user."""
