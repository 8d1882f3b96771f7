"""Agents as models of an OpenAI-compatible server."""
