"""A host project whose own choices would break a careless app."""
