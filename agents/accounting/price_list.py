"""Vendors' prices, as the package genai-prices lists them."""

import contextlib
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from agents.models.money import SMALLEST
from agents.providers import KINDS, Usage


class Rates(NamedTuple):
    """US dollars per million tokens."""

    input: Decimal
    cached: Decimal
    cache_write: Decimal
    hour_cache_write: Decimal
    output: Decimal

    def total(self, usage: Usage) -> Decimal:
        cached, writes, for_an_hour = usage.cached_tokens or 0, usage.cache_writes, usage.hour_cache_writes
        fresh = (usage.input_tokens or 0) - cached - writes
        counts = fresh, cached, writes - for_an_hour, for_an_hour, usage.output_tokens or 0
        amounts = (count * rate for count, rate in zip(counts, self, strict=True))
        return (sum(amounts, Decimal(0)) / 1_000_000).quantize(SMALLEST)


def vendor_of(kind: str, address: str) -> str:
    """Whose prices apply: the vendor's at this address, else the kind's, as behind a gateway. Or nobody's."""
    with contextlib.suppress(LookupError):
        return _prices().find_provider(None, None, address.strip().lower()).id
    return KINDS[kind].price_id if kind in KINDS else ""


def list_price(vendor: str, model: str, usage: Usage) -> Decimal | None:
    import genai_prices

    if vendor == "google":  # as its list of models, and Vertex, spell a name
        model = re.sub("^(models|google)/", "", model)
    try:
        seller, listed = _prices().find_provider_model(model, None, vendor, None)
    except LookupError:
        return None
    terms = {name: value for name in ("service_tier", "speed") if (value := getattr(usage, name))}
    if not (terms and listed.price_variants) and (rates := _flat(listed.get_prices(datetime.now(UTC)))):
        return rates.total(usage)  # the library's general method takes thirty times as long
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens or 0,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.cache_writes,
        cache_write_1h_tokens=usage.hour_cache_writes,
        output_tokens=usage.output_tokens or 0,
        output_reasoning_tokens=usage.reasoning_tokens or 0,
    )
    return listed.calc_price(counts, seller, price_context=terms).total_price.quantize(SMALLEST)


def _flat(prices: Any) -> Rates | None:
    """The rates, if they are all that there is to the price, as for most models."""
    rates = {name: rate for name, rate in vars(prices).items() if rate is not None}
    if rates.keys() & {"requests_kcount", "output_reasoning_mtok"}:
        return None
    if not all(isinstance(rate, Decimal) for rate in rates.values()):
        return None
    read = rates.get("input_mtok", Decimal(0))
    write = rates.get("cache_write_mtok", read)
    cached, for_an_hour = rates.get("cache_read_mtok", read), rates.get("cache_write_1h_mtok", write)
    return Rates(read, cached, write, for_an_hour, rates.get("output_mtok", Decimal(0)))


def _prices() -> Any:
    from genai_prices import data_snapshot  # its data is slow to load, and many sites never need it

    return data_snapshot.get_snapshot()
