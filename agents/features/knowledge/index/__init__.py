"""The two ways to rank passages in the database: by words and by vectors."""
