"""One channel's bus: the inbox that it is handed, its lanes and its outbox."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import trio

from sixgate.gateway.bus.admission import Admission
from sixgate.gateway.bus.lanes import Lanes
from sixgate.gateway.bus.outbox import Outbox
from sixgate.gateway.bus.shared import Shared
from sixgate.gateway.errors import Refused
from sixgate.gateway.extend.channel import Channel
from sixgate.gateway.messages import Incoming, SessionKey
from sixgate.gateway.store import inbox, outbox, records
from sixgate.gateway.store.inbox import Receipt

log = logging.getLogger(__name__)


class Bus:
    def __init__(self, shared: Shared, name: str, identity: str, channel: Channel[Any]) -> None:
        self.name, self.identity, self.channel = name, identity, channel
        self.last_progress: float | None = None
        self.outbox = Outbox(shared, channel)
        self.lanes = Lanes(shared, channel, self.outbox)
        self._admission = Admission(shared.host, self.outbox)
        self._host = shared.host

    async def recover(self) -> None:
        """Pick up what an earlier run left unanswered or undelivered."""
        store = self._host.store
        for session, key in await store.persist(outbox.waiting, self.identity, self.name):
            self.outbox.wake(session, key)
        waiting = await store.persist(inbox.waiting, self.identity, self.name)
        for row in waiting:
            if row.immediate:
                self.lanes.run_immediate(row.session, row.seq, row.immediate)
            else:
                self.lanes.wake(row.session, row.key)
        if waiting:
            log.info("%s: resuming %d unanswered messages", self.name, len(waiting))

    async def accept(self, messages: Sequence[Incoming]) -> None:
        await self.take(messages)

    async def take(self, messages: Sequence[Incoming]) -> list[Receipt]:
        """What became of each."""
        await trio.lowlevel.checkpoint_if_cancelled()
        host = self._host
        batch = [admitted for message in messages if (admitted := await self._admission.admit(message))]
        receipts = {admitted.message.id: Receipt("repeat") for admitted in batch}
        if batch:
            queue_size = host.config.gateway.queue_size
            for accepted in await host.store.run(inbox.accept, self.identity, batch, queue_size, host.now(), sync=True):
                receipts[accepted.admitted.message.id] = Receipt(accepted.fate, accepted.session, accepted.seq)
                self._dispatch(accepted)
        return [receipts.get(message.id) or Receipt("not let in") for message in messages]

    def _dispatch(self, accepted: inbox.Accepted) -> None:
        message = accepted.admitted.message
        if accepted.fate != "queued":
            log.info("%s: no turn for a message from %s: %s", message.session, message.sender, accepted.fate)
            self.outbox.wake(accepted.session, message.session)
        elif accepted.admitted.kind == "immediate":
            self.lanes.run_immediate(accepted.session, accepted.seq, message)
        else:
            self.lanes.wake(accepted.session, message.session, more_follows=message.more_follows)

    async def rate(self, session: SessionKey, sender: str, shown_as: str, *, good: bool, private: bool) -> None:
        host = self._host
        with suppress(Refused):
            if await host.people.permissions.resolve(sender, session, private) and (
                found := await host.store.run(records.find_shown, self.identity, session.chat, shown_as)
            ):
                await host.reviews.rate(found, sender, good)

    async def has_addressed(self, session: SessionKey, sender: str) -> bool:
        return await self._host.store.run(inbox.has_addressed, self.identity, session, sender)

    def alive(self) -> None:
        self.last_progress = trio.current_time()
