"""What a model call costs."""

from dataclasses import replace
from decimal import Decimal

from agents.accounting.estimates import text_tokens, tokens
from agents.accounting.price_list import Rates, list_price, vendor_of
from agents.definitions.configuration import PresetSpec
from agents.models import Provider, Step
from agents.models.money import SMALLEST
from agents.providers import Usage, cache_mark
from tools.plumbing import sql

# A preset has no price for writing to the cache. Those who charge for it take these multiples of the input's.
CACHE_WRITE, HOUR_CACHE_WRITE = Decimal("1.25"), Decimal(2)


def price(
    preset: PresetSpec, input_tokens: int, output_tokens: int, cached_tokens: int = 0
) -> Decimal | None:
    """US dollars, or None if the price is unknown. Cached tokens are a part of the input."""
    return _cost(preset, Usage(input_tokens, output_tokens, min(cached_tokens, input_tokens)))


def highest_price(preset: PresetSpec, input_tokens: int, output_tokens: int) -> Decimal | None:
    """What to reserve for a call, all of whose input may be written to the cache."""
    plain = price(preset, input_tokens, output_tokens)
    mark = cache_mark(preset.kind, preset.model, preset.parameters)
    if plain is None or (_own_rates(preset) and not mark):
        return plain
    for_an_hour = input_tokens if mark.get("ttl") == "1h" else 0
    usage = Usage(input_tokens, output_tokens, cache_writes=input_tokens, hour_cache_writes=for_an_hour)
    return max(plain, _cost(preset, usage) or plain)


def _cost(preset: PresetSpec, usage: Usage, named_in_reply: str = "") -> Decimal | None:
    if rates := _own_rates(preset):
        return rates.total(usage)
    if preset.kind == "demo":
        return Decimal(0)
    if preset.address is None and (provider := sql.first(Provider, pk=preset.provider_id)):
        preset = preset.at(provider)
    if not (vendor := vendor_of(preset.kind, preset.address or "")):
        return None  # a model's list price says nothing about running it oneself
    if vendor == "openrouter" and usage.cost is not None:  # others that report a cost state no currency
        return usage.cost.quantize(SMALLEST)
    asked = {name: preset.parameters.get(name) for name in ("service_tier", "speed")}
    for name, value in asked.items():
        if isinstance(value, str) and not getattr(usage, name):
            usage = replace(usage, **{name: value})  # type: ignore[arg-type]
    # A deployment's name says nothing, even if it is that of some model.
    deployed = usage.deployed_model or preset.deployed_model
    models = [deployed] if deployed else filter(None, [preset.model, named_in_reply])
    return next((cost for model in models if (cost := list_price(vendor, model, usage)) is not None), None)


def _own_rates(preset: PresetSpec) -> Rates | None:
    if preset.input_price is None or preset.output_price is None:
        return None
    read, cached = Decimal(preset.input_price), Decimal(preset.cached_input_price or preset.input_price)
    return Rates(read, cached, read * CACHE_WRITE, read * HOUR_CACHE_WRITE, Decimal(preset.output_price))


def charge(step: Step, preset: PresetSpec, usage: Usage) -> None:
    """Put tokens and cost on a step that has its output. What the server did not count is estimated."""
    message = {"content": "", **step.output.get("message", {})}
    written = tokens([message]) + text_tokens(message.get("reasoning", ""))  # type: ignore[list-item]
    step.estimated = usage.input_tokens is None or usage.output_tokens is None
    step.input_tokens = _count(usage.input_tokens, step.input["estimate"])
    step.output_tokens = _count(usage.output_tokens, written)
    step.cached_tokens = min(_count(usage.cached_tokens, 0), step.input_tokens)
    step.reasoning_tokens = _count(usage.reasoning_tokens, 0)
    writes = min(usage.cache_writes, step.input_tokens - step.cached_tokens)
    usage = replace(
        usage,
        input_tokens=step.input_tokens,
        output_tokens=step.output_tokens,
        cached_tokens=step.cached_tokens,
        reasoning_tokens=min(step.reasoning_tokens, step.output_tokens),
        cache_writes=writes,
        hour_cache_writes=min(usage.hour_cache_writes, writes),
    )
    step.cost = _cost(preset, usage, step.output.get("model", ""))
    explanation = {"cache_writes": writes, "service_tier": usage.service_tier, "speed": usage.speed}
    step.output = step.output | {name: value for name, value in explanation.items() if value}


def charge_lost_call(step: Step, preset: PresetSpec) -> None:
    """Nobody saw how the call ended, so it counts as what was reserved for it."""
    expected = step.input["max_output_tokens"] or step.input.get("expected_output")
    charge(step, preset, Usage(output_tokens=expected))
    step.cost = Decimal(step.input.get("reserved", {}).get("cost", 0)) or step.cost


def _count(reported: int | None, estimate: int) -> int:
    return estimate if reported is None else min(max(reported, 0), 2**31 - 1)
