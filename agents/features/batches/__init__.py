"""Running an agent on rows that someone selected in the admin."""
