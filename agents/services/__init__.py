"""The only way in. Every entry point calls these, and they check access."""
