"""What both apps need that is not about tools: quick SQL, JSON as text, and database connections."""
