"""One turn at a time in each session, and sessions side by side. An idle session has no lane."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import trio

from sixgate.gateway.bus.answerer import Answerer
from sixgate.gateway.bus.answering import Answering
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.inbound import GATHER_SECONDS, LONGEST_GATHERING
from sixgate.gateway.bus.outbox import Outbox
from sixgate.gateway.bus.previews import Previews
from sixgate.gateway.bus.replies import kept_after_stop, reply_to
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.store import inbox, stopping, turns
from sixgate.gateway.store.outbox import Reply
from sixgate.gateway.values.history import Conversation
from sixgate.gateway.values.messages import STOPPED, Incoming, SessionKey

log = logging.getLogger(__name__)

_AFTER_FAILURE_SECONDS = 10
_ANY_SESSION = 0


@dataclass(slots=True)
class _Lane:
    session: int
    key: SessionKey
    has_work: bool = True
    gathering: trio.CancelScope | None = None
    """Ends the wait for the rest of an album or a paste."""
    running: Answering | None = None
    stopped_turn: int | None = None
    """Kept here because /stop can commit after a claim and yet be heard of first."""
    steered: bool = False
    """A correction was heard of since the last claim began, which can likewise be before the claim returns."""


@dataclass(slots=True, eq=False)
class Promise:
    """Lanes kept free while messages are stored, so that the same transaction may claim their turns.

    A /stop or a correction can commit after that transaction and yet be heard of first, so it waits here for its lane.
    """

    keys: set[SessionKey]
    stopped_turns: dict[int, int] = field(default_factory=dict)
    steered: set[int] = field(default_factory=set)
    unused: list[turns.Lease] = field(default_factory=list)
    """The claims that no lane could take up, and that must not count as crashes."""


class Lanes:
    """The sessions of one channel that have work, each served by a task of its own."""

    def __init__(self, workload: Workload, answerer: Answerer, channel: Channel[Any], outbox: Outbox) -> None:
        self.previews = Previews(channel)
        self._workload = workload
        self._store = workload.store
        self._answerer = answerer
        self._channel = channel
        self._outbox = outbox
        self._lanes: dict[int, _Lane] = {}
        self._promises: set[Promise] = set()

    def serves(self, session: int) -> bool:
        return session in self._lanes

    def promise(self, batch: Sequence[inbox.Admitted]) -> Promise:
        """Keep a lane, as far as there is room, for each text that is its session's only message in the batch."""
        workload = self._workload
        is_lone_text: dict[SessionKey, bool] = {}
        for admitted in batch:
            key = admitted.message.session
            is_lone_text[key] = admitted.kind == "text" and key not in is_lone_text
        room = 0 if workload.draining else max(workload.room, 0)
        promise = Promise(set([key for key in is_lone_text if is_lone_text[key]][:room]))
        workload.promised += len(promise.keys)
        self._promises.add(promise)
        return promise

    def end_promise(self, promise: Promise) -> None:
        """Free its room. Call `begin` for its claims before any other task runs."""
        self._workload.promised -= len(promise.keys)
        self._promises.remove(promise)
        if self._workload.left_waiting:
            self._workload.wake_recovery()

    def begin(self, lease: turns.Lease, message: Incoming, promise: Promise) -> None:
        """Answer a message that was claimed as it was queued."""
        session = lease.session
        if self._workload.draining or session in self._lanes:  # a lane that has started meanwhile claims for itself
            promise.unused.append(lease)
            self.wake(session, message.session)
            return
        lane = _Lane(session, message.session, has_work=False, stopped_turn=promise.stopped_turns.get(session))
        lane.steered = session in promise.steered or _ANY_SESSION in promise.steered
        self._start(lane, turns.Claim(lease, [message], "text"))

    def wake(self, session: int, key: SessionKey, *, more_follows: bool = False, regardless: bool = False) -> None:
        workload = self._workload
        if (lane := self._lanes.get(session)) is None:
            if workload.draining or (workload.room <= 0 and not regardless):
                self._hand_on(session)
                return
            lane = _Lane(session, key)
            self._start(lane, None)
        lane.has_work = True
        if more_follows:
            if lane.gathering is None or lane.gathering.cancel_called:
                lane.gathering = trio.CancelScope()
            lane.gathering.deadline = trio.current_time() + GATHER_SECONDS
        elif lane.gathering:
            lane.gathering.cancel()

    def run_immediate(self, session: int, seq: int, message: Incoming) -> None:
        async def run() -> None:
            try:
                reply = await self._answerer.run_immediate(session, message, partial(self.stop, session, 0, seq))
                await self._store.persist(inbox.answer_immediate, session, seq, reply, sync=True)
                self._outbox.wake(session, message.session)
            except Exception:
                log.exception("%s: a command stays in the inbox", message.session)

        if not self._workload.draining:
            self._workload.turns.start_soon(run)

    async def stop(self, session: int, since: int, before: int, sender: str | None) -> int:
        count, turn = await self._store.persist(
            stopping.stop, session, since, before, sender, STOPPED, self._tell_stopped
        )
        if turn is not None:
            await self._store.announce(stopping.STOPS, f"{session} {turn}")
        return count

    def _tell_stopped(self, messages: Sequence[Incoming]) -> Reply:
        text = self._answerer.services.languages.for_sender(messages[-1], kept_after_stop(messages))
        return reply_to(self._answerer.turns.engine, messages, text, "notice")

    def hear_stop(self, news: str) -> None:
        session, turn = map(int, news.split()) if news else (0, 0)
        for promise in self._promises:
            promise.stopped_turns[session] = turn
        if lane := self._lanes.get(session):
            lane.stopped_turn = turn
            if lane.running and lane.running.lease.turn == turn:
                lane.running.stop()

    def hear_correction(self, news: str) -> None:
        """Empty news means that some may have been missed, so every turn looks."""
        about = int(news.split()[0]) if news else _ANY_SESSION
        for promise in self._promises:
            promise.steered.add(about)
        for session in self._lanes if about == _ANY_SESSION else [about]:
            if lane := self._lanes.get(session):
                lane.steered = True
                if lane.running:
                    lane.running.steering.hear()

    def _hand_on(self, session: int) -> None:
        self._workload.left_waiting = True
        self._workload.handed_on.append(session)
        self._workload.wake_recovery()

    def _start(self, lane: _Lane, claim: turns.Claim | None) -> None:
        self._lanes[lane.session] = lane
        self._workload.lanes += 1
        self._workload.turns.start_soon(self._serve, lane, claim, name="lane")

    async def _serve(self, lane: _Lane, claim: turns.Claim | None) -> None:
        try:
            if claim:
                epoch, cached = self._workload.cache.take(lane.session)
                await self._answer(lane, claim, cached if claim.lease.epoch == epoch + 1 else None)
            while lane.has_work and not self._workload.draining:
                await trio.lowlevel.checkpoint_if_cancelled()
                if lane.gathering:
                    await self._gather(lane)
                if not await self._take_turn(lane, alone=False):
                    async with self._workload.suspects:
                        if not self._workload.draining:
                            await self._take_turn(lane, alone=True)
        except Exception:  # one session's trouble is not the daemon's
            log.exception("%s: the lane failed; its messages stay in the inbox", lane.key)
            await trio.sleep(_AFTER_FAILURE_SECONDS)
            lane.has_work = True
        finally:
            del self._lanes[lane.session]
            self._workload.lanes -= 1
            if lane.has_work:
                self._hand_on(lane.session)
            elif self._workload.left_waiting:
                self._workload.wake_recovery()

    async def _gather(self, lane: _Lane) -> None:
        with trio.move_on_after(LONGEST_GATHERING):
            while scope := lane.gathering:
                with scope:
                    await trio.sleep_forever()
                if lane.gathering is scope:
                    break
        lane.gathering = None

    async def _take_turn(self, lane: _Lane, alone: bool) -> bool:
        """False if the next message must be tried alone."""
        workload = self._workload
        lane.has_work = False
        lane.steered = False
        epoch, cached = workload.cache.take(lane.session)
        claim = await self._store.persist(turns.claim, workload.node.id, lane.session, lane.key, epoch, alone)
        if not isinstance(claim, turns.Claim):
            return claim is None
        await self._answer(lane, claim, claim.conversation or cached)
        return True

    async def _answer(self, lane: _Lane, claim: turns.Claim, conversation: Conversation | None) -> None:
        try:
            conversation = conversation or await self._store.persist(turns.history, claim.lease)
            lane.running = Answering(self._answerer, self._channel, claim, conversation, self.previews)
            if claim.stopped or lane.stopped_turn == claim.lease.turn:
                lane.running.stop()
            if lane.steered:
                lane.running.steering.hear()
            finished = await lane.running.run(partial(self.stop, lane.session, 0, claim.lease.turn))
            self._outbox.wake(lane.session, lane.key, finished.delivery)
            self._workload.cache.put(lane.session, claim.lease.epoch + 1, conversation)
            lane.has_work |= finished.more_waiting
        except turns.LeaseLost:  # its history was changed under it, so it starts again from the store
            await self._store.persist(turns.excuse, claim.lease)
            lane.has_work = True
        lane.running = None
