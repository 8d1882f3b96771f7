"""Tools over the site's own models, within the rights of the person asking."""
