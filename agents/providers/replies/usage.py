"""Token counts and the terms of a call, under the names that different servers give them."""

from decimal import Decimal
from typing import Any

from agents.providers.messages import Usage
from agents.providers.shapes import as_dict, as_text
from tools.plumbing.jsontext import clean_text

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
    "cache_writes": (
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
    ),
    "hour_cache_writes": ("cache_creation.ephemeral_1h_input_tokens",),
    "reasoning": (
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
        "reasoning_tokens",
    ),
}


class Counts(dict[str, int]):
    def __init__(self) -> None:
        self.cache_is_apart = False  # known not to be counted within the input
        self._terms: dict[str, Any] = {}

    def note(self, **terms: Any) -> None:
        """Take those fields of `Usage` that are words."""
        self._terms |= {name: clean_text(value)[:200] for name, value in terms.items() if as_text(value)}

    def read(self, report: Any) -> None:
        """Reports are running totals, so the last counts. One of only zeros is a placeholder."""
        if not report:
            return
        if (cost := _cost(as_dict(report))) is not None:
            self._terms["cost"] = cost
        found = {}
        for name, paths in _NAMES.items():
            if counts := [count for path in paths if (count := _count(report, path)) is not None]:
                found[name] = max(counts)
        if any(found.values()):
            self.update({name: count or self.get(name, 0) for name, count in found.items()})

    @property
    def usage(self) -> Usage:
        read, written, cached = self.get("input"), self.get("output"), self.get("cached")
        writes = self.get("cache_writes", 0), self.get("hour_cache_writes", 0)
        if read is not None:
            cache, total = (cached or 0) + writes[0], self.get("total", 0)
            unexplained = total - read - (written or 0)
            if (
                self.cache_is_apart
                or cache > read
                or unexplained in (cache, cache + self.get("reasoning", 0))
            ):
                read += cache  # counted beside the input, not within it
            if total > read + (written or 0):
                written = total - read  # reasoning that is billed but not itemised
        return Usage(read, written, cached, self.get("reasoning"), *writes, **self._terms)


def _cost(report: dict[str, Any]) -> Decimal | None:
    amounts: list[Any] = [report.get("cost")]
    if report.get("is_byok") is True:  # the account's own key: `cost` is only OpenRouter's fee
        amounts.append(as_dict(report.get("cost_details")).get("upstream_inference_cost"))
    known = all(type(amount) in (int, Decimal) and 0 <= amount < 10**6 for amount in amounts)
    return sum(amounts, Decimal(0)) if known else None


def _count(value: Any, path: str) -> int | None:
    for key in path.split("."):
        value = as_dict(value).get(key)
    if isinstance(value, str) and value.isdecimal():
        value = Decimal(value)
    return int(value) if type(value) in (int, Decimal) and 0 <= value < 10**9 else None
