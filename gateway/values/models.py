"""The models that providers offer, and what their use costs."""

from typing import Any, Literal

from msgspec import Struct, structs

from sixgate.gateway.values.settings import ModelFacts, Price


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """The tokens that a model call used."""

    input_tokens: int = 0
    """The whole prompt, including the two cache figures below."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    fees: float = 0
    """US dollars that are billed beside the tokens, such as for searches."""
    reasoning_tokens: int = 0
    """How many of the output tokens were reasoning, if the provider says."""

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.fees + other.fees,
            self.reasoning_tokens + other.reasoning_tokens,
        )


class Tally(Struct, frozen=True):
    """What a turn took, with its delegates."""

    model: str = ""
    usage: Usage = Usage()
    cost: float = 0
    rounds: int = 0
    seconds: float = 0


class Model(Struct, frozen=True):
    """The defaults are the cautious ones for a model that nothing describes."""

    id: str
    """`provider/name`."""
    provider: str
    name: str
    """As the provider knows it."""
    context_tokens: int = 8192
    output_tokens: int | None = None
    tools: bool = True
    vision: bool = False
    price: Price | None = None
    tier: int = 1

    def cost(self, usage: Usage) -> float:
        """US dollars; only the fees for a model without a price."""
        if (price := self.price) is None:
            return float(usage.fees)
        return (
            usage.fees
            + (
                max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0) * price.input
                + usage.cached_tokens * (price.input if price.cached_input is None else price.cached_input)
                + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
                + usage.output_tokens * price.output
            )
            / 1e6
        )


class PriceChange(Struct, frozen=True):
    """A price that holds from a moment on."""

    at: float
    """Unix time."""
    price: Price | None


class ModelDescription(ModelFacts, frozen=True):
    """A model's facts, with what only its transport can add."""

    price_changes: tuple[PriceChange, ...] = ()
    """Oldest first. `price` holds until the first."""
    assumed_from: str = ""
    """For a model that the transport does not know, the relative that the facts were taken from."""
    look_up: Literal["limits", "limits and price"] | None = None
    """What the transport's `look_up` can find out, if it is worth calling."""
    priced_tokens: int | None = None
    """The largest window in which `price` is known to hold, if longer prompts may cost more."""

    def stated(self) -> dict[str, Any]:
        """The facts that are known, by name."""
        return _stated(self)

    def updated(self, facts: ModelFacts) -> ModelDescription:
        """With each fact that the other states. A price that it states holds at every date.

        A window that it raises past `priced_tokens`, without stating a price, leaves the price unknown.
        """
        merged = structs.replace(self, **_stated(facts))
        if facts.price:
            return structs.replace(merged, price_changes=(), priced_tokens=facts.context_tokens)
        if self.priced_tokens and (facts.context_tokens or 0) > self.priced_tokens:
            return structs.replace(merged, price=None, price_changes=())
        return merged


def _stated(facts: ModelFacts) -> dict[str, Any]:
    return {name: value for name in ModelFacts.__struct_fields__ if (value := getattr(facts, name)) is not None}
