"""A user's conversations, with their messages and files."""
