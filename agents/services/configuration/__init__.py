"""Agents, tones, presets and tool rules: reading them, changing them and trying a change."""

from agents.services.configuration.saving import save_agent

__all__ = ["save_agent"]
