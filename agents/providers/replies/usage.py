"""Token counts, under the names that different servers give them."""

from decimal import Decimal
from typing import Any

from agents.providers.messages import Usage
from agents.providers.shapes import as_dict

_NAMES = {
    "input": ("prompt_tokens", "input_tokens"),
    "output": ("completion_tokens", "output_tokens"),
    "total": ("total_tokens",),
    "cached": (
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
        "cached_tokens",
        "num_cached_tokens",
    ),
    "reasoning": (
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    ),
}


class Counts(dict[str, int]):
    def read(self, report: Any) -> None:
        """Reports are running totals, so the last counts. One of only zeros is a placeholder."""
        if not report:
            return
        found = {}
        for name, paths in _NAMES.items():
            if counts := [count for path in paths if (count := _count(report, path)) is not None]:
                found[name] = max(counts)
        if any(found.values()):
            self.update({name: count or self.get(name, 0) for name, count in found.items()})

    @property
    def usage(self) -> Usage:
        read, written, cached = self.get("input"), self.get("output"), self.get("cached")
        if read is not None and self.get("total", 0) > read + (written or 0):
            written = self["total"] - read  # reasoning that is billed but not itemised
        if read is not None and cached is not None and cached > read:
            read += cached  # counted beside the input, not within it
        return Usage(read, written, cached, self.get("reasoning"))


def _count(value: Any, path: str) -> int | None:
    for key in path.split("."):
        value = as_dict(value).get(key)
    if isinstance(value, str) and value.isdecimal():
        value = Decimal(value)
    return int(value) if type(value) in (int, Decimal) and 0 <= value < 10**9 else None
