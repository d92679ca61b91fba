"""Vectors from a model that llama.cpp runs in a child process."""

import math
import os
import secrets
import zlib
from collections.abc import Sequence
from functools import cached_property
from itertools import batched

import trio
from msgspec import Struct
lazy import numpy as np

from sixgate.gateway import Host, ModelError, SixgateError, Turn
from sixgate.plugins.embeddings.backend import Vectors
from sixgate.plugins.embeddings.settings import EmbeddingSettings
from sixgate.plugins.local.jobs import LocalModelError, Serve
from sixgate.plugins.local.sources import locate
from sixgate.plugins.providers.endpoint import Endpoint
lazy from sixgate.plugins.embeddings.endpoint import request_vectors
lazy from sixgate.plugins.local.download import download
lazy from sixgate.plugins.local.server import Server

_MAX_TOKENS = 512
_MAX_THREADS = 4
_REVISION = 2  # raise it when a change to the conversion or to the cutting of texts changes the vectors


class _Facts(Struct):
    n_ctx_train: int


class _Listed(Struct):
    meta: _Facts


class _Listing(Struct):
    data: tuple[_Listed]


class _Tokens(Struct):
    tokens: list[int]


class EmbeddedModel:
    """It costs no money, so nothing is metered. Raises `WrongModel` if the settings name no model."""

    batch_characters = 1000
    query_characters = 500  # each 500 more would add about 0.15 s to a turn

    def __init__(self, host: Host, settings: EmbeddingSettings) -> None:
        self._host = host
        self._settings = settings
        self._source = locate(settings.model, host.config.folder)
        self.model = f"{settings.model} ({self._version()})"
        self._max_tokens = 0

    @cached_property
    def _server(self) -> Server:
        # Half the cores, since llama.cpp's threads wait for each other and one that is pushed aside stalls them all.
        threads = self._settings.threads or min(max((os.process_cpu_count() or 1) // 2, 1), _MAX_THREADS)
        job = Serve(str(self._source.path), secrets.token_urlsafe(), _MAX_TOKENS, threads, embedding=True)
        return Server(job)

    async def load(self, nursery: trio.Nursery) -> None:
        try:
            await download(self._source, self._settings.hub_url, self._host.config, embedding=True)
            await nursery.start(self._server.run)
        except (LocalModelError, OSError) as error:
            raise SixgateError(f"{self._settings.model}: {error}") from error

    async def embed(self, texts: Sequence[str], payer: Turn | None) -> Vectors:
        try:
            url = self._server.url_now()
        except LocalModelError as error:
            raise ModelError("unavailable", str(error)) from error
        key = self._server.job.key
        server = Endpoint(self._host.http, url, {"authorization": f"Bearer {key}"}, [key])
        if not self._max_tokens:
            listing = await server.fetch(f"{url}/v1/models", _Listing)
            self._max_tokens = min(listing.data[0].meta.n_ctx_train, _MAX_TOKENS)
        windows = [await self._windows(server, url, text) for text in texts]
        inputs = [window for of_text in windows for window in of_text]
        vectors, _ = await request_vectors(self._host.http, f"{url}/v1/embeddings", key, "", inputs)
        starts = np.cumsum([0, *map(len, windows[:-1])])
        sums = np.add.reduceat(vectors, starts)
        means: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return means

    async def _windows(self, server: Endpoint, url: str, text: str) -> list[list[int]]:
        """A text's tokens in even parts that the model can take, each with the tokens that mark a start and an end."""
        body = {"content": text, "add_special": True, "parse_special": False}
        tokens = (await server.fetch(f"{url}/tokenize", _Tokens, body)).tokens
        if len(tokens) <= self._max_tokens:
            return [tokens]
        start, *words, end = tokens
        count = math.ceil(len(words) / (self._max_tokens - 2))
        return [[start, *part, end] for part in batched(words, math.ceil(len(words) / count), strict=False)]

    def _version(self) -> str:
        """A file of the operator's may be replaced under the same name."""
        if self._source.repo:
            return f"r{_REVISION}"
        with self._source.path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 2**16, 0))
            return f"r{_REVISION}, {size} bytes, {zlib.crc32(file.read()):08x}"
