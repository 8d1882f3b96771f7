"""Making a request valid for a kind of provider, whatever its wire format."""
