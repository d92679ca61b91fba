"""Token counts as the two OpenAI protocols report them."""

from msgspec import Struct

from sixgate.gateway import Usage


class CacheDetails(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class OpenAiUsage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: CacheDetails | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: CacheDetails | None = None
    total_tokens: int | None = None

    def counted(self) -> Usage | None:
        """None for the zeros that some servers send in place of a count, so that the gateway estimates instead."""
        prompt = self.prompt_tokens or self.input_tokens or 0
        if prompt <= 0:
            return None
        # Gemini and xAI bill reasoning as output, but count it only in the total.
        output = max(self.completion_tokens or self.output_tokens or 0, (self.total_tokens or 0) - prompt, 0)
        cache = self.prompt_tokens_details or self.input_tokens_details or CacheDetails()
        cached = cache.cached_tokens or self.prompt_cache_hit_tokens or 0
        return Usage(prompt, output, max(cached, 0), max(cache.cache_write_tokens or 0, 0))
