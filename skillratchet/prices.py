"""What a model's tokens cost, in US dollars."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache


@dataclass(frozen=True)
class Price:
    input_per_million: float
    output_per_million: float
    cached_per_million: float | None = None  # None: the same as other input

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """`input_tokens` includes `cached_tokens`."""
        cached = 0 if self.cached_per_million is None else min(cached_tokens, input_tokens)
        return (
            (input_tokens - cached) * self.input_per_million
            + cached * (self.cached_per_million or 0)
            + output_tokens * self.output_per_million
        ) / 1e6


@lru_cache(maxsize=1024)
def known_price(provider: str, model: str) -> Price | None:
    """The list price, or None where it is unknown, as on any OpenAI-compatible server."""
    if provider == "local":
        return Price(0.0, 0.0)
    if provider not in ("openai", "azure", "anthropic", "google"):
        return None
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    try:
        _, info = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return None
    prices = info.get_prices(datetime.now(UTC))
    read, written = _base_rate(prices.input_mtok), _base_rate(prices.output_mtok)
    if read is None or written is None:
        return None
    return Price(read, written, _base_rate(prices.cache_read_mtok))


def _base_rate(rate: object) -> float | None:
    """A tiered price counts at its first tier, which covers all but the longest prompts."""
    return None if rate is None else float(str(getattr(rate, "base", rate)))
