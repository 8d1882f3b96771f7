import genai_prices
from genai_prices.data import providers

from agents.accounting.price_list import list_price
from agents.accounting.pricing import price
from agents.definitions.configuration import PresetSpec
from agents.models.money import SMALLEST
from agents.providers import KINDS, Usage


def test_every_bundled_price_comes_out_as_the_library_has_it():
    kinds = {kind.price_id: name for name, kind in KINDS.items() if kind.price_id}
    listed = [
        (p.id, model.id) for p in providers if p.id in kinds for model in p.models if model.is_match(model.id)
    ]
    assert len(listed) > 100
    for provider, model in listed:
        for read, written, cached in (1234, 567, 89), (900_000, 1, 0):
            usage = genai_prices.Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
            expected = genai_prices.calc_price(usage, model, provider_id=provider).total_price
            found = price(PresetSpec("key", model, kind=kinds[provider], address=""), read, written, cached)
            assert found == expected.quantize(SMALLEST), (provider, model)


def test_every_vendors_cache_writes_reasoning_and_tiers_come_out_as_the_library_has_them():
    tokens = {"input_tokens": 9000, "output_tokens": 700, "cache_read_tokens": 2000}
    tokens |= {"output_reasoning_tokens": 300, "cache_write_tokens": 5000, "cache_write_1h_tokens": 1000}
    for provider in providers:
        for model in (model for model in provider.models[:150] if model.is_match(model.id)):
            tiers = [{"service_tier": "priority"}, {"speed": "fast"}] if model.price_variants else []
            for terms in ({}, *tiers):
                expected = genai_prices.calc_price(
                    genai_prices.Usage(**tokens), model.id, provider_id=provider.id, price_context=terms
                )
                found = list_price(provider.id, model.id, Usage(*tokens.values(), **terms))
                assert found == expected.total_price.quantize(SMALLEST), (provider.id, model.id, terms)
