"""Running an `Agent`'s turns: in order, with their events, as a stream, and until they are aborted."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from contextvars import ContextVar
from math import inf
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.extend.host import Host
from sixgate.gateway.pipeline.streaming import Delta, Deltas
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.memory import MemoryDatabase
from sixgate.gateway.values.errors import Refused, SixgateError, ungrouped
from sixgate.gateway.values.events import Event
from sixgate.gateway.values.models import Tally

type EventHandler = Callable[[Event], object]

_ENCLOSING_TURNS: ContextVar[tuple[str, ...]] = ContextVar("enclosing_turns", default=())
"""The ids of the turns whose tools or hooks led to the running code."""


class Aborted(SixgateError):
    """`Agent.abort` ended the turn."""


class Answer(Tally, frozen=True):
    """An agent's reply, with what the turn used."""

    text: str = ""
    output: Any = None
    """A value of the `output_type`, if one was asked for."""


class AgentTurns:
    """The running turns of one agent or fork."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._running: set[trio.CancelScope] = set()
        self._one_at_a_time = trio.Lock()
        self._current_turn = ""

    def abort(self) -> None:
        """Make every running turn raise `Aborted`."""
        for scope in self._running:
            scope.cancel()

    async def converse(self, turn: Turn, answer: Callable[[], Awaitable[Answer]]) -> Answer:
        """Call `answer` once the earlier turns have ended, and add what is worth keeping to the turn's conversation."""
        if self._current_turn in _ENCLOSING_TURNS.get():
            raise Refused("An agent's turn cannot wait for its own next turn. Use `generate`, or a fork.")
        async with self._one_at_a_time:
            self._current_turn = turn.id
            failure = None
            try:
                with _ENCLOSING_TURNS.set((*_ENCLOSING_TURNS.get(), turn.id)):
                    return await answer()
            except BaseException as error:
                failure = error
                raise
            finally:
                self._current_turn = ""
                if exchange := turn.worth_keeping(self._host.now(), failure):
                    turn.conversation.exchanges.append(exchange)

    async def run(self, turn: Turn, handlers: Sequence[EventHandler]) -> Answer:
        """Answer a turn now, and give its events to each handler. Raises `Aborted`."""
        host = self._host
        began = trio.current_time()

        def handle(event: Event) -> None:
            if event.turn == turn.id:
                for handler in handlers:
                    handler(event)

        with (
            ungrouped(),
            host.events.calling(handle, reads=lambda source: source.turn == turn.id) if handlers else nullcontext(),
            trio.CancelScope() as scope,
        ):
            self._running.add(scope)
            try:
                # A store that ends with the program need only count what a budget depends on.
                lasting = not isinstance(host.store, MemoryDatabase)
                text = await host.turns.answer_unstored(turn, record_usage=lasting)
            finally:
                self._running.remove(scope)
            text = host.config.redact(text)
            output = turn.output_type.parse(text) if turn.output_type else None
            return Answer(**structs.asdict(turn.tally(trio.current_time() - began)), text=text, output=output)
        raise Aborted("the turn was aborted")

    @asynccontextmanager
    async def stream(
        self, turn: Turn, answer: Callable[[EventHandler], Awaitable[Answer]]
    ) -> AsyncIterator[AsyncIterable[Delta | Event | Answer]]:
        """Run `answer` beside the block, which gets the turn's text and events as they come, and last the result."""
        deltas = Deltas(turn.draft, self._host.config.redact)
        sender, receiver = trio.open_memory_channel[Delta | Event | Answer](inf)

        def put(item: Event | Answer | None) -> None:
            for each in filter(None, (deltas.next(), item)):
                sender.send_nowait(each)

        async def follow() -> None:
            version = 0
            while True:
                version = await turn.draft.changed(version)
                put(None)

        async def run() -> None:
            with sender:
                async with trio.open_nursery() as following:
                    following.start_soon(follow)
                    put(await answer(put))
                    following.cancel_scope.cancel()

        with ungrouped():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(run)
                yield receiver
                nursery.cancel_scope.cancel()
