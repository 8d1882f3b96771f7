"""Setting a site up and keeping it healthy."""
