"""What a model call costs."""

from decimal import Decimal

from agents.definitions.configuration import PresetSpec
from agents.engine.window import text_tokens, tokens
from agents.models import Step
from agents.models.money import SMALLEST
from agents.providers import KINDS, Usage


def price(
    preset: PresetSpec, input_tokens: int, output_tokens: int, cached_tokens: int = 0, served_by: str = ""
) -> Decimal | None:
    """US dollars, or None if the price is unknown. Cached tokens are a part of the input."""
    cached_tokens = min(cached_tokens, input_tokens)
    if preset.input_price is not None and preset.output_price is not None:
        per_million = (
            (input_tokens - cached_tokens) * Decimal(preset.input_price)
            + cached_tokens * Decimal(preset.cached_input_price or preset.input_price)
            + output_tokens * Decimal(preset.output_price)
        )
        return (per_million / 1_000_000).quantize(SMALLEST)
    if preset.kind == "demo":
        return Decimal(0)
    if preset.kind == "ollama":
        return None  # a model's list price says nothing about running it oneself

    import genai_prices  # its data takes a while to load, and many sites never need it

    usage = genai_prices.Usage(
        input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached_tokens
    )
    # An Azure deployment has a name of its own, and only the reply tells the model.
    for model in dict.fromkeys(filter(None, [preset.model, served_by])):
        try:
            found = genai_prices.calc_price(usage, model, provider_id=KINDS[preset.kind].price_id or None)
        except LookupError:
            continue
        return Decimal(found.total_price).quantize(SMALLEST)
    return None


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
