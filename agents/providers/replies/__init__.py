"""Reading what a server sends back, whatever its wire format."""
