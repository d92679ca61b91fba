"""The one embedder that plugins share."""

import logging
from collections.abc import Iterator, Sequence
from typing import Literal

import trio
from msgspec import Struct
lazy import numpy as np

from sixgate.gateway import ConfigError, Host, Model, ModelError, Price, Refused, SixgateError, Turn, Usage
from sixgate.gateway.concurrency import Backoff
from sixgate.gateway.text import estimate_tokens
from sixgate.plugins.embeddings.backend import Backend, Vectors
from sixgate.plugins.embeddings.embedded import EmbeddedModel
from sixgate.plugins.embeddings.settings import EmbeddingSettings
from sixgate.plugins.local.children import require_extra
from sixgate.plugins.local.jobs import LocalModelError
lazy from sixgate.plugins.embeddings.endpoint import RemoteModel

log = logging.getLogger(__name__)

_QUERY_SECONDS = 5
_BULK_SECONDS = 120
_DOCTOR_SECONDS = 80  # `doctor` gives a check 90
TEXT_CHARACTERS = 2000
_BATCH_TEXTS = 32  # the default limit of Hugging Face's Text Embeddings Inference


class State(Struct, frozen=True):
    """Whether there are vectors to be had, and if not, why. As text it is a line for the operator."""

    name: Literal["absent", "idle", "loading", "ready", "failing"]
    """`absent` lasts, `idle` waits for `start`, and `failing` is tried again in the background."""
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}" if self.reason else self.name


class Embedder:
    """Turns texts into vectors. Get it from `host.shared(Embedder)`; it loads nothing until it is asked to."""

    def __init__(self, host: Host) -> None:
        self.state = State("idle", "nothing has needed it yet")
        self._host = host
        self._wanted = trio.Event()
        self._changed = trio.Event()
        self._indexing = trio.StrictFIFOLock()
        self._backend: Backend | None = None
        try:
            self._backend = _backend(host)
        except LocalModelError as error:
            self.state = State("absent", str(error))
        self.model = self._backend.model if self._backend else ""
        """An id that changes when the vectors would. It is known from the start, and empty while `absent`."""
        self.dimensions = 0
        """The size of a vector, once the model has been ready."""

    def start(self) -> None:
        """Have the model loaded in the background. It is safe in a hook, since only `serve` does the work."""
        self._wanted.set()
        if self.state.name == "idle":
            self._set(State("loading", self.model))

    async def settled(self) -> State:
        """Start, and wait until loading has worked or failed."""
        self.start()
        while self.state.name == "loading":
            await self._changed.wait()
        return self.state

    async def embed(self, texts: Sequence[str], payer: Turn | None = None) -> Vectors | None:
        """A row for each text, or None if there are none to be had now. Only a text's first 2,000 characters count.

        With a payer this is a query, which that turn pays for, and which passes indexing by and gets five seconds.
        Without one it is indexing, which the daemon pays for. Unless `state` is `ready`, None comes at once.
        """
        self.start()
        if self._backend is None or self.state.name != "ready":
            return None
        try:
            return await self._embed(self._backend, texts, payer)
        except Refused as error:
            if payer is None:  # one person's spent budget is no fault of the model's
                self._fail(error)
        except ModelError as error:
            if payer is None or error.fault not in ("rejected", "overflow"):  # nor is one person's odd text
                self._fail(error)
        return None

    async def embed_all(self, texts: Sequence[str], payer: Turn) -> tuple[Vectors, int]:
        """The vectors and the tokens charged, for a caller who waits for the model. Raises `ModelError` or `Refused`.

        A failure here leaves `state` alone, so that one caller's load cannot switch off everyone's search.
        """
        with trio.move_on_after(_BULK_SECONDS):
            state = await self.settled()
            if self._backend is None or state.name != "ready":
                raise ModelError("unavailable", state.reason)
            batches = _batches(texts, self._backend.batch_characters)
            parts = [await self._charged(self._backend, batch, payer) for batch in batches]
            return np.concatenate([vectors for vectors, _ in parts]), sum(tokens for _, tokens in parts)
        raise ModelError("timeout", f"no vectors in {_BULK_SECONDS} seconds")

    async def _charged(self, backend: Backend, batch: list[str], payer: Turn) -> tuple[Vectors, int]:
        """An endpoint charges by itself. The embedded model costs no money, but tokens bound a caller's share of it."""
        if isinstance(backend, RemoteModel):
            return await backend.embed_and_count(batch, payer)
        tokens = sum(map(estimate_tokens, batch))
        free = Model("embeddings/embedded", "embeddings", "embedded", price=Price(input=0, output=0))
        async with self._host.reserve(payer, free, Usage(tokens)), self._indexing:
            return await backend.embed(batch, payer), tokens

    async def diagnose(self) -> list[str]:
        """For `sixgate doctor`. A model that nothing needs and the config does not mention is left alone."""
        if self._backend is None:
            return []
        if not self._wanted.is_set() and self._host.section("embeddings", EmbeddingSettings) == EmbeddingSettings():
            return []
        with trio.move_on_after(_DOCTOR_SECONDS):
            state = await self.settled()
            return [] if state.name == "ready" else [state.reason]
        return [f"{self.model} is slow to download or load; let `sixgate run` finish that, and try again"]

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Load the model once it is wanted, and after each failure find out when it works again."""
        task_status.started()
        await self._wanted.wait()
        if self._backend is None:
            await trio.sleep_forever()
        async with trio.open_nursery() as nursery:
            await self._load(self._backend, nursery)
            await self._watch(self._backend)

    async def _load(self, backend: Backend, nursery: trio.Nursery) -> None:
        backoff = Backoff(first=15, cap=3600)
        while True:
            try:
                await backend.load(nursery)
                return
            except SixgateError as error:
                self._fail(error)
            await backoff.wait()

    async def _watch(self, backend: Backend) -> None:
        backoff = Backoff()
        while True:
            try:
                self.dimensions = (await backend.embed(["Hello"], None)).shape[1]
            except (ModelError, Refused) as error:
                self._fail(error)
            else:
                self._set(State("ready"))
                began = trio.current_time()
                await self._changed.wait()
                if trio.current_time() - began > 60:
                    backoff.reset()
            await backoff.wait()

    async def _embed(self, backend: Backend, texts: Sequence[str], payer: Turn | None) -> Vectors:
        parts = []
        if payer is None:
            for batch in _batches(texts, backend.batch_characters):
                async with self._indexing:  # so that a query finds at most one small batch ahead of it
                    parts.append(await backend.embed(batch, None))
        else:
            batches = _batches([_ends(text, backend.query_characters) for text in texts], backend.batch_characters)
            with trio.move_on_after(_QUERY_SECONDS) as deadline:
                parts = [await backend.embed(batch, payer) for batch in batches]
            if deadline.cancelled_caught:
                raise ModelError("timeout", f"no answer in {_QUERY_SECONDS} seconds")
        return np.concatenate(parts) if parts else np.zeros((0, 0), np.float32)

    def _fail(self, error: SixgateError) -> None:
        if self.state.name != "failing":
            log.warning("There are no embeddings for now, so search goes by words: %s", error)
        self._set(State("failing", str(error)))

    def _set(self, state: State) -> None:
        self.state = state
        self._changed.set()
        self._changed = trio.Event()


def _backend(host: Host) -> Backend:
    """Raises `ConfigError` if the table cannot be used, and `LocalModelError` if there is merely no model."""
    if "embeddings" not in host.config.registry.named("sixgate_sections"):
        raise LocalModelError("the `embeddings` plugin is disabled")
    settings = host.section("embeddings", EmbeddingSettings)
    if settings.base_url:
        return RemoteModel(host, settings, settings.base_url)
    try:
        require_extra()
        return EmbeddedModel(host, settings)
    except LocalModelError as error:
        if settings == EmbeddingSettings():
            raise LocalModelError(f"{error}, or name an endpoint in [embeddings]") from error
        raise ConfigError(str(error), key="embeddings.model") from error


def _ends(query: str, most_characters: int) -> str:
    """A long message usually asks its question before or after what was pasted into it."""
    half = most_characters // 2
    return query if len(query) <= most_characters else f"{query[: half - 1]} {query[-half:]}"


def _batches(texts: Sequence[str], most_characters: int) -> Iterator[list[str]]:
    batch: list[str] = []
    for whole in texts:
        # Half of a surrogate pair cannot be sent, and endpoints refuse an empty text.
        text = whole.strip()[:TEXT_CHARACTERS].encode(errors="replace").decode() or "."
        if batch and (len(batch) == _BATCH_TEXTS or sum(map(len, batch)) + len(text) > most_characters):
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch
