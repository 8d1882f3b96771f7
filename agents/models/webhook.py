"""The path that released migrations name."""

from agents.features.webhooks.models import all_events, validate_events
from agents.models.due_row import in_a_day

__all__ = ["all_events", "in_a_day", "validate_events"]
