"""Delivering replies: in order within a session, part by part, until each is sent or set aside."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import trio
from msgspec import Struct, structs

from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.spelling import with_prefix
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.store import inbox, outbox
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.outbox import Delivery
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.errors import DeliveryError
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.messages import File, Outgoing, SessionKey
from sixgate.gateway.values.timing import Backoff

log = logging.getLogger(__name__)

GIVE_UP_SECONDS = 86400
# A send whose answer was lost may have arrived. Trying again risks a duplicate, and not trying risks the reply.
MOST_UNSURE_SENDS = 3


class SendFailures(Struct, frozen=True):
    """The sends through one channel that have failed since the last that succeeded."""

    count: int
    since: float
    """The Unix time of the first."""
    reason: str
    """That of the latest."""


class _Closing(Exception):
    """Shutdown does not wait for a retry. The reply stays in the store."""


class Outbox:
    """Delivers one channel's stored replies."""

    def __init__(
        self, identity: str, workload: Workload, engine: Engine, channel: Channel[Any], commands: Collection[str]
    ) -> None:
        self.identity = identity
        """The bot's own id."""
        self.failures: SendFailures | None = None
        """Set until a send succeeds."""
        self._workload = workload
        self._store = workload.store
        self._engine = engine
        self.channel = channel
        """A reload replaces one that had to give up its connection."""
        self._commands = commands
        self._more_waiting: dict[int, bool] = {}
        """By session, for those that have a courier."""
        self._retry_waits: set[trio.CancelScope] = set()
        self._closed = False

    def wake(self, session: int, key: SessionKey, added: Delivery | None = None) -> None:
        """Deliver what the store has for a session. `added` saves reading it back."""
        if session in self._more_waiting:
            self._more_waiting[session] = True
        elif not self._closed:
            self._more_waiting[session] = added is None
            self._workload.deliveries.start_soon(self._courier, session, key, added, name="courier")

    def send_unstored(self, reply: Outgoing) -> None:
        """One attempt, for someone who is not let in."""

        async def send() -> None:
            try:
                for part in self._split(reply):
                    await self.channel.send(reply, part)
            except Exception as error:
                log.info("%s: could not tell an outsider why they get no answer: %s", reply.session, error)

        if not self._closed:
            self._workload.deliveries.start_soon(send)

    def close(self) -> None:
        self._closed = True
        for scope in self._retry_waits:
            scope.cancel()

    async def _courier(self, session: int, key: SessionKey, delivery: Delivery | None) -> None:
        try:
            more = delivery is not None and await self._deliver(key, delivery)
            while more or self._more_waiting[session]:
                self._more_waiting[session] = False
                delivery = await self._store.persist(outbox.take_first, session, self._workload.node.id)
                more = delivery is not None and await self._deliver(key, delivery)
        except _Closing:
            pass
        except Exception:
            log.exception("%s: delivery failed; its replies stay in the outbox", key)
        finally:
            del self._more_waiting[session]

    async def _deliver(self, key: SessionKey, delivery: Delivery) -> bool:
        """Whether more are waiting."""
        try:
            reply = await self._outgoing(key, delivery.reply)
            parts = self._split(reply)
            sent = delivery.parts_sent
            while True:
                shown_as = await self._send(reply, parts[sent]) if sent < len(parts) else ""
                sent += 1
                more = await self._store.persist(outbox.mark_sent, delivery, sent, len(parts), shown_as)
                if sent >= len(parts):
                    if delivery.reply.stored_files:
                        await self._engine.files.delete_retired()
                    return more
        except outbox.NotHeld:  # another node took it over, or it was erased
            return False
        except _Closing:
            raise
        except Exception as error:
            log.error(
                "%s: a reply is set aside (see `sixgate undelivered`): %s",
                key,
                loggable(error),
                exc_info=not isinstance(error, DeliveryError),
            )
            with suppress(outbox.NotHeld):
                return await self._store.persist(outbox.set_aside, delivery, self._reason(error), self._engine.now())
            return False

    async def _outgoing(self, key: SessionKey, reply: outbox.Reply) -> Outgoing:
        """The reply with its files loaded, except for any that have been erased while it waited."""
        outgoing = reply.outgoing(key)
        for stored in reply.stored_files:
            data = await self._engine.files.read(stored.file)
            if data is not None:
                file = File(stored.name, stored.media_type, data)
                outgoing = structs.replace(outgoing, files=(*outgoing.files, file))
        return outgoing

    def _split(self, reply: Outgoing) -> Sequence[object]:
        prefix = self.channel.command_prefix
        if prefix != "/" and reply.kind != "answer":
            reply = structs.replace(reply, text=with_prefix(reply.text, prefix, self._commands))
        return self.channel.split(reply)

    async def _send(self, reply: Outgoing, part: object) -> str:
        backoff, unsure, give_up_at = Backoff(), 0, trio.current_time() + GIVE_UP_SECONDS
        while True:
            try:
                return await self._attempt(reply, part)
            except DeliveryError as error:
                unsure += error.maybe_sent
                if error.permanent or unsure >= MOST_UNSURE_SENDS or trio.current_time() > give_up_at:
                    raise
                log.warning("%s: a send failed and will be retried: %s", reply.session, error)
                await self._wait(backoff, error.retry_after)

    async def _attempt(self, reply: Outgoing, part: object) -> str:
        try:
            shown_as = await self.channel.send(reply, part)
        except Exception as error:
            before = self.failures or SendFailures(0, self._engine.now(), "")
            self.failures = SendFailures(before.count + 1, before.since, self._reason(error))
            raise
        self.failures = None
        return shown_as

    def _reason(self, error: Exception) -> str:
        return self._engine.redact(str(error) or repr(error))

    async def _wait(self, backoff: Backoff, at_least: float | None) -> None:
        with trio.CancelScope() as scope:
            self._retry_waits.add(scope)
            try:
                if not self._closed:
                    await backoff.wait(at_least)
            finally:
                self._retry_waits.remove(scope)
        if self._closed:
            raise _Closing


def add_reply(sql: Sql, channel: str, key: SessionKey, owner: str, reply: outbox.Reply) -> int:
    """Put a reply in a session's outbox, outside any turn. Returns the session's id."""
    session, _ = inbox.open_session(sql, channel, key, owner, reply.at)
    outbox.add(sql, session, reply)
    return session
