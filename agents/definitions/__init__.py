"""What an agent is, in code or in the admin, and how one is found."""
