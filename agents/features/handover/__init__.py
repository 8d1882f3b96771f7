"""Staff take a conversation over from its agent, and give it back."""

from typing import Any


def __getattr__(name: str) -> Any:
    """What other features may use. It loads late, because this package is imported before Django is ready."""
    if name not in ("ask_for_person", "stop_waiting"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from agents.features.handover import customers

    return getattr(customers, name)
