"""Token counts as the two OpenAI protocols report them."""

from typing import Annotated

from msgspec import Meta, Struct

from sixgate.gateway import Usage

Tokens = Annotated[int, Meta(lt=2**31)]
"""A larger count is nonsense, and could overflow the ledger."""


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
