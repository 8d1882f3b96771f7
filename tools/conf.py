"""The part of the `STEWARD` setting that tools read."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings


class ToolSettings:
    """Each attribute is a key of `STEWARD` with its default. Values are looked up on use."""

    ENCRYPTION_KEYS: Sequence[str] = ()
    HTTP_ALLOWED_HOSTS: Sequence[str] = ()
    HTTP_MAX_BYTES: int = 2_000_000
    LEASE_SECONDS: float = 30
    MAX_CHECK_SECONDS: float = 2
    MAX_JSON_DEPTH: int = 64
    MAX_TOOL_RESULT_CHARS: int = 50_000
    READ_THREADS: int = 32
    RESERVED_SHARE: float = 0.2
    TOOL_CONNECTIONS: int | None = None
    TOOL_TIMEOUT_SECONDS: float = 30

    def __getattribute__(self, name: str) -> Any:
        return getattr(settings, "STEWARD", {}).get(name, super().__getattribute__(name))


conf = ToolSettings()
