"""A released import path."""

from agents.features.batches.admin import run_agent

__all__ = ["run_agent"]
