"""Tools that an administrator adds without code."""
