"""Agents, tones and the master prompt, with their versions."""
