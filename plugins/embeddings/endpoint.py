"""Vectors from an OpenAI-compatible `/embeddings` endpoint."""

from collections.abc import Sequence

import trio
from msgspec import Struct
lazy import numpy as np

from sixgate.gateway import ConfigError, Host, Http, Model, ModelError, Price, Turn, Usage
from sixgate.gateway.text import estimate_tokens
from sixgate.plugins.embeddings.backend import Vectors
from sixgate.plugins.embeddings.settings import EmbeddingSettings
from sixgate.plugins.providers.endpoint import Endpoint


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0  # Gemini leaves out an index of 0


class _Counted(Struct):
    prompt_tokens: int = 0
    total_tokens: int = 0


class _Answer(Struct):
    data: list[_Embedding]
    usage: _Counted | None = None


async def request_vectors(
    http: Http, url: str, key: str, model: str, texts: Sequence[str | list[int]]
) -> tuple[Vectors, int]:
    """The vectors of texts, as words or tokens, and how many tokens the server counted. Raises `ModelError`."""
    endpoint = Endpoint(http, url, {"authorization": f"Bearer {key}"} if key else {}, [key])
    answer = await endpoint.fetch(url, _Answer, {"model": model, "input": texts})
    rows = [item.embedding for item in sorted(answer.data, key=lambda item: item.index)]
    if len(rows) != len(texts) or len({len(row) for row in rows}) != 1:
        raise ModelError("broken", "the answer does not hold one vector of the same size for each text")
    vectors = np.array(rows, dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ModelError("broken", "the answer holds a vector that is empty or not made of numbers")
    usage = answer.usage or _Counted()
    return vectors / lengths, usage.prompt_tokens or usage.total_tokens


class RemoteModel:
    """A model behind an endpoint. Each call is paid from a budget."""

    batch_characters = 8000  # a server of one's own may be slow, and take one call at a time
    query_characters = 2000

    def __init__(self, host: Host, settings: EmbeddingSettings, base_url: str) -> None:
        self._host = host
        self._settings = settings
        self._url = f"{base_url.rstrip('/')}/embeddings"
        self.model = f"{settings.model} at {base_url.rstrip('/').partition('://')[2].rpartition('@')[2]}"
        usd = settings.usd_per_million_tokens
        if usd is None and (caps := host.money_caps()):
            problem = f"{caps[0]} caps money, so set the endpoint's price here, which may be 0"
            raise ConfigError(problem, key="embeddings.usd_per_million_tokens")
        price = None if usd is None else Price(input=usd, output=0)
        self._billed_as = Model(f"embeddings/{settings.model}", "embeddings", settings.model, price=price)

    async def load(self, nursery: trio.Nursery) -> None:
        """There is nothing to load."""

    async def embed(self, texts: Sequence[str], payer: Turn | None) -> Vectors:
        vectors, _ = await self.embed_and_count(texts, payer)
        return vectors

    async def embed_and_count(self, texts: Sequence[str], payer: Turn | None) -> tuple[Vectors, int]:
        """The vectors, and the tokens that were charged for them."""
        estimate = sum(estimate_tokens(text) for text in texts)
        settings = self._settings
        async with self._host.reserve(payer, self._billed_as, Usage(estimate)) as bill:
            try:
                vectors, tokens = await request_vectors(
                    self._host.http, self._url, settings.api_key, settings.model, texts
                )
            except ModelError as error:
                if not (error.maybe_billed or error.fault == "broken"):
                    bill.used = Usage()
                raise
            bill.used = Usage(tokens or estimate)
        return vectors, bill.used.input_tokens
