"""Test cases and test runs."""

from agents.features.evals.admin import cases, runs

__all__ = ["cases", "runs"]
