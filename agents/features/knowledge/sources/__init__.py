"""Keeps a base's documents in step with web pages and with rows."""
