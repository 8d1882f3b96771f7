"""The form of a trigger, and the page of its firings."""

from agents.features.triggers.admin import triggers  # noqa: F401 (it registers the pages)
