"""What tokens cost, from the genai-prices table (read offline) or from the user."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from pagergym.agents.meter import Spend, figure
from pagergym.core.errors import InputError


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens. Cached input costs as much as other input by default."""

    input: float
    output: float
    cached: float | None = None

    @classmethod
    def parse(cls, text: str) -> Price:
        """Read `INPUT,OUTPUT` or `INPUT,OUTPUT,CACHED`."""
        given = [figure(part.strip().removeprefix("$")) for part in text.split(",")]
        rates = [rate for rate in given if rate is not None]
        if len(rates) != len(given) or len(rates) not in (2, 3):
            raise InputError(
                "--price takes dollars for a million tokens as INPUT,OUTPUT[,CACHED], such as "
                f"3,15,0.3, not {text[:80]!r}."
            )
        return cls(*rates)

    def of(self, spend: Spend) -> float:
        """What these tokens cost."""
        cached = self.input if self.cached is None else self.cached
        prompt = (spend.prompt_tokens - spend.cached_tokens) * self.input
        return (prompt + spend.cached_tokens * cached + spend.completion_tokens * self.output) / 1e6


def priced(spend: Spend, model: str, base_url: str, price: Price | None) -> Spend:
    """One reply's spend, with its cost if that can be known.

    At an address that the table does not know, the model may be self-hosted or resold. There the
    user's price comes before the maker's list price.
    """
    cost = spend.cost
    if cost is None:
        cost = _listed(spend, model, base_url)
    if cost is None:
        cost = price.of(spend) if price else _listed(spend, model, None)
    return replace(spend, cost=cost)


def _listed(spend: Spend, model: str, base_url: str | None) -> float | None:
    import genai_prices  # slow to import

    with suppress(LookupError, ValueError):
        usage = genai_prices.Usage(
            input_tokens=spend.prompt_tokens,
            output_tokens=spend.completion_tokens,
            cache_read_tokens=spend.cached_tokens,
            cache_write_tokens=spend.cache_write_tokens,
        )
        return float(genai_prices.calc_price(usage, model, provider_api_url=base_url).total_price)
    return None
