from collections.abc import Iterator

from django.db import models

from tools.contract import Tool


class ToolSource(models.Model):
    """A row that an administrator fills in and that yields ordinary tools."""

    class Meta:
        abstract = True

    @classmethod
    def load_tools(cls) -> Iterator[Tool]:
        """The tools of every active row, in a constant number of queries and without network traffic."""
        raise NotImplementedError
