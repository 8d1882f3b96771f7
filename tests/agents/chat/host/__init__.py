"""A site that embeds the bubble, and does all that it can to get in the way."""
