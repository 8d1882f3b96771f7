"""What a model call costs."""

import contextlib
import operator
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from agents.accounting.estimates import text_tokens, tokens
from agents.definitions.configuration import PresetSpec
from agents.models import Step
from agents.models.money import SMALLEST
from agents.providers import KINDS, Usage


def price(
    preset: PresetSpec, input_tokens: int, output_tokens: int, cached_tokens: int = 0, served_by: str = ""
) -> Decimal | None:
    """US dollars, or None if the price is unknown. Cached tokens are a part of the input."""
    cached_tokens = min(cached_tokens, input_tokens)
    counts = input_tokens - cached_tokens, cached_tokens, output_tokens
    if preset.input_price is not None and preset.output_price is not None:
        cached_price = preset.cached_input_price or preset.input_price
        return _total(counts, map(Decimal, (preset.input_price, cached_price, preset.output_price)))
    if preset.kind == "demo":
        return Decimal(0)
    if preset.kind == "ollama":
        return None  # a model's list price says nothing about running it oneself

    # An Azure deployment has a name of its own, and only the reply tells the model.
    for model in dict.fromkeys(filter(None, [preset.model, served_by])):
        with contextlib.suppress(LookupError):
            return _list_price(model, KINDS[preset.kind].price_id or None, counts)
    return None


def _list_price(model: str, provider_id: str | None, counts: tuple[int, int, int]) -> Decimal:
    from genai_prices import Usage, data_snapshot  # its data is slow to load, and many sites never need it

    provider, listed = data_snapshot.get_snapshot().find_provider_model(model, None, provider_id, None)
    rates: dict[str, Any] = {
        k: v for k, v in vars(listed.get_prices(datetime.now(UTC))).items() if v is not None
    }
    if "requests_kcount" not in rates and all(isinstance(rate, Decimal) for rate in rates.values()):
        # Three flat rates, as for most models. The library's general method takes thirty times as long.
        read = rates.get("input_mtok", 0)
        return _total(counts, (read, rates.get("cache_read_mtok", read), rates.get("output_mtok", 0)))
    fresh, cached, written = counts
    usage = Usage(input_tokens=fresh + cached, cache_read_tokens=cached, output_tokens=written)
    return listed.calc_price(usage, provider).total_price.quantize(SMALLEST)


def _total(counts: Iterable[int], per_million: Iterable[Decimal]) -> Decimal:
    return (Decimal(sum(map(operator.mul, counts, per_million))) / 1_000_000).quantize(SMALLEST)


def charge(step: Step, preset: PresetSpec, usage: Usage) -> None:
    """Put tokens and cost on a step that has its output. What the server did not count is estimated."""
    message = {"content": "", **step.output.get("message", {})}
    written = tokens([message]) + text_tokens(message.get("reasoning", ""))  # type: ignore[list-item]
    step.estimated = usage.input_tokens is None or usage.output_tokens is None
    step.input_tokens = _count(usage.input_tokens, step.input["estimate"])
    step.output_tokens = _count(usage.output_tokens, written)
    step.cached_tokens = min(_count(usage.cached_tokens, 0), step.input_tokens)
    step.reasoning_tokens = _count(usage.reasoning_tokens, 0)
    served_by = step.output.get("model", "")
    step.cost = price(preset, step.input_tokens, step.output_tokens, step.cached_tokens, served_by)


def charge_lost_call(step: Step, preset: PresetSpec) -> None:
    """Nobody saw how the call ended, so it counts as what was reserved for it."""
    charge(step, preset, Usage(output_tokens=step.input["max_output_tokens"]))


def _count(reported: int | None, estimate: int) -> int:
    return estimate if reported is None else min(max(reported, 0), 2**31 - 1)
