"""Providers and presets, which connect agents to models."""
