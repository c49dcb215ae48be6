import pytest

from skillratchet.prices import Price, known_price


def test_cached_tokens_are_not_charged_twice():
    assert Price(2, 10, 0.5).cost(1_000_000, 100_000, 400_000) == pytest.approx(1.2 + 1 + 0.2)


def test_cached_tokens_without_a_price_of_their_own_are_not_free():
    assert Price(2, 10).cost(1_000_000, 0, 400_000) == pytest.approx(2)


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("openai", "gpt-4o"),
        ("azure", "gpt-4o"),
        ("anthropic", "claude-opus-4-6"),
        ("google", "gemini-2.5-pro"),
    ],
)
def test_a_listed_model_has_a_price(provider, model):
    price = known_price(provider, model)
    assert 0 < price.cached_per_million < price.input_per_million < price.output_per_million


def test_an_unknown_model_is_unpriced_rather_than_free():
    assert known_price("openai", "no-such-model") is None
    assert known_price("openai-compatible", "gpt-4o") is None
    assert known_price("local", "any/model").cost(1000, 1000) == 0
