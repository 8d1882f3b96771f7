"""Tools that every site has."""
