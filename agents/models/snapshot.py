import functools
import hashlib
from typing import Any

from django.db import models

from tools.plumbing import jsontext, sql
from tools.plumbing.fields import JSONTextField


class Snapshot(models.Model):
    """Content that many runs share, such as a prompt with its tools, stored once under its hash."""

    digest = models.CharField(max_length=64, primary_key=True)
    content = JSONTextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]

    @classmethod
    def of(cls, content: Any) -> "Snapshot":
        return cls(hashlib.sha256(jsontext.dumps(content).encode()).hexdigest(), content)

    @staticmethod
    @functools.lru_cache(256)
    def load(digest: str) -> "Snapshot":
        """A digest always stands for the same content, so callers share it, and must not change it."""
        [snapshot] = sql.select(Snapshot, pk=digest)
        return snapshot

    def store(self) -> None:
        sql.insert(self, ignore_conflicts=True)
