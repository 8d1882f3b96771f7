"""A few rules in place of a model, so that a newcomer can try every screen without a key."""

from agents.providers.demo.rules import answer

__all__ = ["answer"]
