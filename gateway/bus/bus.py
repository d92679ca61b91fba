"""One channel's bus: the inbox that it is handed, its lanes and its outbox."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.bus.admission import Admission
from sixgate.gateway.bus.answerer import Answerer
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.floods import Floods
from sixgate.gateway.bus.lanes import Lanes, Promise
from sixgate.gateway.bus.outbox import Outbox, add_reply
from sixgate.gateway.bus.replies import why_not_queued
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.store import erasures, inbox, outbox, records, takeover, turns
from sixgate.gateway.store.inbox import Receipt
from sixgate.gateway.values.errors import Refused, StoreError
from sixgate.gateway.values.messages import Incoming, SessionKey
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.timing import Backoff

log = logging.getLogger(__name__)


class Bus:
    """The `Inbox` that a connected channel is handed."""

    def __init__(
        self,
        name: str,
        identity: str,
        channel: Channel[Any],
        workload: Workload,
        admission: Admission,
        answerer: Answerer,
        commands: Collection[str],
    ) -> None:
        self.name, self.identity, self.channel = name, identity, channel
        self.last_progress: float | None = None
        self.outbox = Outbox(identity, workload, answerer.turns.engine, channel, commands)
        self.lanes = Lanes(workload, answerer, channel, self.outbox)
        self._admission = admission
        self._turns = answerer.turns
        self._languages = answerer.services.languages
        self._workload = workload
        self._store = workload.store
        self._floods = Floods()
        self._last_taken = 0

    async def pick_up(self, room: int) -> bool:
        """Take on what no node is working on, with up to `room` sessions' messages. Whether more may be waiting."""
        store, node = self._store, self._workload.node.id
        for session, key in await store.run(outbox.waiting, self.identity):
            self.outbox.wake(session, structs.replace(key, channel=self.name))
        for session, seq, message in await store.run(takeover.adopt_commands, self.identity, node):
            key = structs.replace(message.session, channel=self.name)
            self.lanes.run_immediate(session, seq, structs.replace(message, session=key))
        # Going round by id gives every session its turn, however many wait.
        for after in dict.fromkeys((self._last_taken, 0)):
            if room > 0:
                reserved = await store.run(takeover.reserve_waiting, self.identity, node, after, room)
                for session, piece, key in reserved:
                    self.lanes.wake(
                        session, structs.replace(key, channel=self.name), more_follows=piece, regardless=True
                    )
                    self._last_taken, room = session, room - 1
        return room <= 0

    async def pick_up_own(self) -> None:
        """Serve any session that this node holds without knowing it, because the answer to a commit was lost."""
        for session, key in await self._store.run(takeover.held_by, self.identity, self._workload.node.id):
            if not self.lanes.serves(session):
                self.lanes.wake(session, structs.replace(key, channel=self.name))

    async def accept(self, messages: Sequence[Incoming]) -> None:
        backoff = Backoff(cap=15)
        while True:
            try:
                await self.take(messages)
                return
            except StoreError:
                if self.channel.redelivers:
                    raise
            await backoff.wait()

    async def take(self, messages: Sequence[Incoming]) -> list[Receipt]:
        """What became of each."""
        await trio.lowlevel.checkpoint_if_cancelled()
        try:
            return await self._take(messages)
        finally:
            for message in messages:
                self._turns.engine.allowance.release(message)

    async def _take(self, messages: Sequence[Incoming]) -> list[Receipt]:
        batch = []
        receipts = {}
        for message in messages:
            admitted = await self._admission.admit(message, self.outbox)
            if admitted and self._floods.includes(admitted):
                receipts[message.id] = Receipt("too fast")
            elif admitted:
                receipts[message.id] = Receipt("repeat")  # the store leaves those out of its result
                batch.append(admitted)
        if batch:
            steered = set()
            for accepted in await self._queue(batch):
                receipts[accepted.admitted.message.id] = Receipt(accepted.fate, accepted.session, accepted.seq)
                if accepted.steers is not None:
                    steered.add(f"{accepted.session} {accepted.steers}")
            for news in steered:
                await self._store.announce(inbox.CORRECTIONS, news)
            await self._store.sync()  # only the acknowledgement waits for the disk, and the turns have begun
        return [receipts.get(message.id) or Receipt("not let in") for message in messages]

    async def _queue(self, batch: list[inbox.Admitted]) -> list[inbox.Accepted]:
        """Store the messages, and set to work on them."""
        workload = self._workload
        arguments = (workload.node.id, self.identity, batch, workload.queue_size, self._turns.engine.now())
        promise = self.lanes.promise(batch)
        try:
            results = await self._store.run(inbox.accept, *arguments, self._why_not_queued, promise.keys)
        finally:
            self.lanes.end_promise(promise)
        # Those that are claimed go first, as the room was kept for them.
        for accepted in sorted(results, key=lambda each: each.epoch is None):
            self._dispatch(accepted, promise)
        for lease in promise.unused:
            with suppress(StoreError):  # then the claim counts as one crash, which does no harm
                await self._store.run(turns.excuse, lease)
        return results

    def _why_not_queued(self, admitted: inbox.Admitted, fate: inbox.Fate) -> str:
        return self._languages.for_sender(admitted.message, why_not_queued(admitted, fate))

    def _dispatch(self, accepted: inbox.Accepted, promise: Promise) -> None:
        message = accepted.admitted.message
        if accepted.fate != "queued":
            log.info("%s: no turn for a message from %s: %s", message.session, message.sender, accepted.fate)
            if accepted.fate == "too fast":
                self._floods.note_too_fast(accepted.admitted)
            if accepted.session:
                self.outbox.wake(accepted.session, message.session)
        elif accepted.admitted.kind == "immediate":
            self.lanes.run_immediate(accepted.session, accepted.seq, message)
        else:
            self._turns.engine.events.emit("system", "pending", "system:queue", {"id": message.id}, message.session)
            if accepted.epoch is None:
                self.lanes.wake(accepted.session, message.session, more_follows=message.more_follows)
            else:
                lease = turns.Lease(accepted.session, accepted.epoch, accepted.seq, self._workload.node.id)
                self.lanes.begin(lease, message, promise)

    async def rate(self, session: SessionKey, sender: str, shown_as: str, *, good: bool, private: bool) -> None:
        with suppress(Refused):
            if not await self._turns.permissions.resolve(sender, session, private):
                return
            if found := await self._store.run(records.find_shown, self.identity, session.chat, shown_as):
                # A thumb outlasts its giver's erasure on the platform, where a channel that catches up finds it again.
                if await self._store.run(erasures.erased_since, sender, found.at):
                    return
                counted = await self._turns.scoring.rate(found, sender, good)
                # A group is told once for each reply, however many of its members agree.
                if counted and not good and (private or all(found.record.votes.values())):
                    await self._tell_of_review(found.session, session, sender)

    async def _tell_of_review(self, session: int, chat: SessionKey, person: str) -> None:
        """A thumb down shows an exchange to the moderators, which its giver has to know."""
        text = notice("Noted, thank you. The team will see this question and answer, with your reason if you gave one.")
        reply = outbox.Reply(self._languages.for_person(person, text), "notice", (), int(self._turns.engine.now()))
        thread, member = await self._store.run(records.thread_and_member, session)
        key = structs.replace(chat, thread=thread, member=member)
        self.outbox.wake(await self._store.run(add_reply, self.identity, key, "", reply), key)

    async def has_addressed(self, session: SessionKey, sender: str) -> bool:
        return await self._store.run(inbox.has_addressed, self.identity, session, sender)

    def alive(self) -> None:
        self.last_progress = trio.current_time()
