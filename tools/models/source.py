from collections.abc import Iterator

from django.db import models

from tools.contract import Tool


class ToolSource(models.Model):
    """A row that an administrator fills in and that yields ordinary tools."""

    class Meta:
        abstract = True

    @classmethod
    def load_tools(cls, active: bool = True) -> Iterator[Tool]:
        """The tools of the active rows, or else the rest. Constant queries, and no network traffic."""
        raise NotImplementedError
