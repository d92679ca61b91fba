"""Token counts as the two OpenAI protocols report them."""

from typing import Annotated

from msgspec import Meta, Struct

from sixgate.gateway import Model, Usage

Tokens = Annotated[int, Meta(lt=2**31)]
"""A larger count is nonsense, and could overflow the ledger."""
_TICKS_A_DOLLAR = 10**10


class CacheDetails(Struct, gc=False):
    cached_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None


class OutputDetails(Struct, gc=False):
    reasoning_tokens: Tokens | None = None


class OpenAiUsage(Struct, gc=False):
    prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None
    prompt_tokens_details: CacheDetails | None = None
    completion_tokens_details: OutputDetails | None = None
    prompt_cache_hit_tokens: Tokens | None = None  # DeepSeek
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    input_tokens_details: CacheDetails | None = None
    output_tokens_details: OutputDetails | None = None
    total_tokens: Tokens | None = None
    # What was billed. Other servers use these names for values of other shapes, so they are checked when read.
    cost: object = None
    cost_details: object = None
    is_byok: object = None
    cost_in_usd_ticks: object = None

    def counted(self) -> Usage | None:
        """None for the zeros that some servers send in place of a count, so that the gateway estimates instead."""
        prompt = self.prompt_tokens or self.input_tokens or 0
        if prompt <= 0:
            return None
        # Gemini and xAI bill reasoning as output, but count it only in the total.
        output = max(self.completion_tokens or self.output_tokens or 0, (self.total_tokens or 0) - prompt, 0)
        cache = self.prompt_tokens_details or self.input_tokens_details or CacheDetails()
        cached = cache.cached_tokens or self.prompt_cache_hit_tokens or 0
        written = cache.cache_write_tokens or 0
        details = self.completion_tokens_details or self.output_tokens_details or OutputDetails()
        reasoning = max(details.reasoning_tokens or 0, 0)
        return Usage(prompt, output, max(cached, 0), max(written, 0), reasoning_tokens=reasoning)

    def billed_beyond_tokens(self, vendor: str, model: Model) -> float | None:
        """US dollars by which the vendor's own bill exceeds the price of the tokens. None if it gives no bill."""
        billed = self._billed(vendor)
        usage = self.counted() if billed else None
        return max(billed - model.cost(usage), 0) if usage else None

    def _billed(self, vendor: str) -> float:
        if vendor == "xai":
            return _amount(self.cost_in_usd_ticks) / _TICKS_A_DOLLAR
        if vendor != "openrouter":
            return 0
        # With the operator's own key for the host, `cost` is only OpenRouter's fee.
        if self.is_byok and isinstance(self.cost_details, dict):
            return _amount(self.cost) + _amount(self.cost_details.get("upstream_inference_cost"))
        return _amount(self.cost)


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 2**53 else 0
