"""The path that migrations name."""

from agents.features.evals.models import (
    validate_calls,
    validate_history,
    validate_pattern,
    validate_phrases,
)

__all__ = ["validate_calls", "validate_history", "validate_pattern", "validate_phrases"]
