"""Bringing a sender's further messages into their running turn."""

import dataclasses
import logging
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.inbound import GATHER_SECONDS, LONGEST_GATHERING, MessageReader, joined
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store import steering
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.steering import Correction, Waiting
from sixgate.gateway.store.turns import Claim, LeaseLost
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.interceptors import lets_through, on_arrival
from sixgate.gateway.turn.loop import mark_outside_text
from sixgate.gateway.values.history import UserMessage, least_trusted
from sixgate.gateway.values.loggable import loggable

log = logging.getLogger(__name__)

_MEANWHILE = "[Sent while you were working]"
_NOTHING = Waiting()


class InboxSteering:
    """The `Steering` of one claim. It reads the inbox only once it has heard that there may be something in it."""

    def __init__(self, store: Database, engine: Engine, channel: Channel[Any], claim: Claim) -> None:
        self.taken: list[Correction] = []
        """The messages that the model was given, which the turn's reply therefore answers."""
        self.remarks: list[str] = []
        """For the sender: what could not be read."""
        self._store = store
        self._engine = engine
        self._channel = channel
        self._session = claim.lease.session
        self._opening = claim.messages[0]
        self._last_seen = claim.lease.turn
        self._waiting = _NOTHING
        self._has_news = claim.resumed  # an interrupted run may have been the one to hear
        self._reading = trio.Lock()
        self._listeners = trio.lowlevel.ParkingLot()

    def hear(self) -> None:
        """Take note that the sender may have written."""
        self._has_news = True
        self._listeners.unpark_all()

    async def is_waiting(self) -> bool:
        return bool((await self._look()).corrections)

    async def sender_writes(self) -> None:
        """Return once a message of the sender's is waiting, whether or not this turn can take it in."""
        while await self._look() == _NOTHING:
            if not self._has_news:
                await self._listeners.park()

    async def take_in(self, turn: Turn, path: str, *, replaying: bool) -> UserMessage | None:
        step = f"{path} steering"
        corrections = turn.journal.recall(step, list[Correction]) or []
        self._move_past(corrections)
        if not replaying and await self.is_waiting():
            fresh = await self._gathered()
            self._move_past(fresh)
            corrections += fresh
            turn.journal.note(step, corrections)
        if not corrections:
            return None
        return await self._read(turn, step, corrections)

    async def _look(self) -> Waiting:
        # Calls that run side by side all wait for the one reading.
        if self._has_news or self._reading.locked():
            async with self._reading:
                if self._has_news:
                    self._has_news = False
                    await self._read_inbox()
        return self._waiting

    async def _read_inbox(self) -> None:
        opening = self._opening
        try:
            self._waiting = await self._store.persist(
                steering.waiting, self._session, opening.session, opening.sender, self._last_seen
            )
        except BaseException:
            self._has_news = True
            raise

    async def _gathered(self) -> list[Correction]:
        """What waits, with the rest of an album or a paste."""
        found = self._waiting.corrections
        with trio.move_on_after(LONGEST_GATHERING):
            while found and found[-1].message.more_follows:
                await trio.sleep(GATHER_SECONDS)
                if not self._has_news:
                    break
                found = (await self._look()).corrections
        return list(found)

    def _move_past(self, corrections: list[Correction]) -> None:
        if corrections:
            self._last_seen = corrections[-1].seq
            self._waiting = _NOTHING
            self._has_news = True  # more may wait than one round takes

    async def _read(self, turn: Turn, step: str, corrections: list[Correction]) -> UserMessage | None:
        """None for a message that is not for the model. It stays in the inbox, and its own turn deals with it."""
        # Readers and interceptors expect a turn whose origin is the message that they are to look at.
        own = dataclasses.replace(
            turn,
            origin=joined([each.message for each in corrections]),
            path=f"{step}/",
            notes=[_MEANWHILE],
            images=(),
            messages=[],
            files=[],
        )
        reader = MessageReader(self._engine, self._channel, own)
        try:
            for correction in corrections:
                if await on_arrival(self._engine, correction.message):
                    return None
            await reader.read()
            if not await lets_through(self._engine, own):
                return None
        except LeaseLost:
            raise
        except Exception as error:
            log.info("%s: a message waits for a turn of its own: %s", own.origin.session, loggable(error))
            return None
        await mark_outside_text(self._engine, own)
        self.taken += corrections
        self.remarks += filter(None, [own.origin.remark, *reader.remarks])
        # The turn's record, and so /retry, has the question as it was corrected.
        provenance = least_trusted(turn.origin.provenance, own.origin.provenance)
        turn.origin = structs.replace(turn.origin, text=f"{turn.text}\n\n{own.text}", provenance=provenance)
        return UserMessage(own.text, "\n".join(own.notes), own.images, own.origin.provenance)
