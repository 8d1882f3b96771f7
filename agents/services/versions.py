"""A released import path."""

from agents.services.configuration.versions import get_version, publish_draft, restore, save_draft

__all__ = ["get_version", "publish_draft", "restore", "save_draft"]
