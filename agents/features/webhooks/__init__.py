"""Tells other systems about events, by signed HTTP requests."""
