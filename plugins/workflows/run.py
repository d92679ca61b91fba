"""One run of a workflow: who answers its agent steps, what it has spent, and its checkpoints."""

import dataclasses
import itertools
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from sixgate.gateway import (
    FAULTS,
    Agent,
    Event,
    Events,
    Host,
    ModelError,
    OutputType,
    Refused,
    SessionKey,
    Turn,
    notice,
)


class OutOfTokens(Refused):
    """The run has spent its `max_tokens`."""


class Checkpoint(Struct):
    output: Any
    tokens: int = 0


class Run:
    """In a program, with `Agent` objects and no store."""

    def __init__(self, events: Events, on_event: Callable[[Event], object] | None = None) -> None:
        self.events, self._on_event = events, on_event
        self.session: SessionKey | None = None
        self.turn_id = ""
        self.tokens = 0
        self.steps = itertools.count()

    async def ask(self, agent: str | Agent, text: str, path: str, output_type: type | None = None) -> Checkpoint:
        if isinstance(agent, str):
            raise Refused(f"outside the daemon, give an `Agent` and not the name `{agent}`")
        answer = await agent.generate(text, output_type=output_type, on_event=self._on_event)
        return Checkpoint(answer.text, answer.usage.total)

    async def once(self, path: str, work: Callable[[], Awaitable[Checkpoint]]) -> Any:
        """The output of a piece of work, which is not done again if the run is resumed."""
        done = await self._checkpointed(path, work)
        self.tokens += done.tokens
        return done.output

    async def _checkpointed(self, path: str, work: Callable[[], Awaitable[Checkpoint]]) -> Checkpoint:
        return await work()

    async def begin_side_effect(self, path: str) -> None:
        """Call it before work that must not be done twice. Raises `Refused` if an interrupted run began that work."""


class DaemonRun(Run):
    """Within a turn, on its sender's rights and budget, and in its journal."""

    def __init__(self, host: Host, turn: Turn) -> None:
        super().__init__(host.events)
        self._host, self._turn = host, turn
        self.session, self.turn_id = turn.origin.session, turn.id

    async def ask(self, agent: str | Agent, text: str, path: str, output_type: type | None = None) -> Checkpoint:
        if not isinstance(agent, str):
            raise Refused("in the daemon, name an agent of the config, so that rights and budgets hold")
        turn = dataclasses.replace(self._turn, path=f"{self._turn.path}{path}", outcomes=[])
        self._turn.draft.show_activity(agent)
        try:
            answer = await self._host.delegate(
                turn, agent, text, output=OutputType(output_type) if output_type else None
            )
            return Checkpoint(answer, turn.tally(0).usage.total)
        except ModelError as error:  # its own text is for the log
            raise Refused(FAULTS[error.fault]) from None
        finally:
            self._turn.outcomes += turn.outcomes

    async def _checkpointed(self, path: str, work: Callable[[], Awaitable[Checkpoint]]) -> Checkpoint:
        journal, path = self._turn.journal, f"{self._turn.path}{path}"
        if (done := journal.recall(path, Checkpoint)) is None:
            await self._require_right()
            # As JSON gives it back, so that a resumed run sees what this one does.
            with self._turn.work.doing(path):
                done = msgspec.json.decode(msgspec.json.encode(await work()), type=Checkpoint)
                await journal.record(path, done, sync=True)
        return done

    async def _require_right(self) -> None:
        """A run can outlast its sender's right to the workflow. Raises `Refused`."""
        turn = self._turn
        if turn.resolve_rights and not (await turn.resolve_rights()).agents.permits(turn.acting):
            raise Refused(notice("You no longer have access to this workflow."))

    async def begin_side_effect(self, path: str) -> None:
        journal = self._turn.journal
        begun = f"{self._turn.path}{path}!"
        if journal.recall(begun, bool):
            raise Refused(
                notice("A restart interrupted it, so it may or may not have taken effect. Check before you try again.")
            )
        await journal.record(begun, True, sync=True)


class Place(NamedTuple):
    """Where a step is."""

    run: Run
    workflow: str
    path: str
    token_limit: float

    def within(self, part: object) -> Place:
        return self._replace(path=f"{self.path}>{part}")
