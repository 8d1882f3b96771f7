import genai_prices
from genai_prices.data import providers

from agents.accounting.pricing import price
from agents.definitions.configuration import PresetSpec
from agents.models.money import SMALLEST
from agents.providers import KINDS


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
            found = price(PresetSpec("key", model, kind=kinds[provider]), read, written, cached)
            assert found == expected.quantize(SMALLEST), (provider, model)
