import hashlib
from typing import Any

from django.db import models

from tools import jsontext, sql
from tools.fields import JSONTextField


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

    def store(self) -> None:
        sql.insert(self, ignore_conflicts=True)
