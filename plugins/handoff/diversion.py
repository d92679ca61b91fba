"""Keeping from the model what users write to the team, and what the team writes back."""

from collections.abc import Coroutine
from functools import cached_property

import trio

from sixgate.gateway import Host, Incoming, Interceptor, Refused, Respond, SessionKey, Withhold, notice, notice_of
from sixgate.plugins.handoff import records
from sixgate.plugins.handoff.records import TOPIC
lazy from sixgate.plugins.handoff.courier import LABEL
lazy from sixgate.plugins.handoff.handoffs import Handoffs


class Diversion(Interceptor):
    """Knows from memory which chats have to do with a hand-off, so that other messages cost no reading of the store."""

    seconds = 60

    def __init__(self, host: Host) -> None:
        self._host = host
        self._held: set[SessionKey] = set()
        self._desks: set[tuple[str, str]] = set()
        self._changes = 0
        self._changes_read = -1
        self._changed = trio.Event()
        self._changed_elsewhere = False

    @cached_property
    def _handoffs(self) -> Handoffs:
        return self._host.shared(Handoffs)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Hear of the changes that any daemon makes."""
        with self._host.store.hearing(TOPIC, self._note_change):
            await self._refresh()
            task_status.started()
            await self._stop_late_turns()

    async def _stop_late_turns(self) -> None:
        """Another daemon's news comes late, so a turn may have begun here after that daemon's takeover."""
        known = self._held
        while True:
            await self._changed.wait()
            self._changed = trio.Event()
            await self._refresh()
            taken = self._held - known if self._changed_elsewhere else set()
            known = self._held
            self._changed_elsewhere = False
            for place in taken:
                await self._handoffs.silence_at(place)

    def arrived(self, message: Incoming) -> Coroutine[None, None, Respond | Withhold | None]:
        """While no hand-off is open this is the default, which has no `await` and so costs no deadline."""
        is_idle = self._changes_read == self._changes and not (self._held or self._desks)
        return super().arrived(message) if is_idle else self._divert(message)

    async def _divert(self, message: Incoming) -> Respond | Withhold | None:
        await self._refresh()
        if not (self._held or self._desks):
            return None
        try:
            if not message.unprompted and (id := await self.answered_by(message)):
                await self._handoffs.reply(message.sender, id, message.text, message=message)
                return Withhold()
        except Refused as refusal:
            return Respond(notice_of(refusal))
        if self._handoffs.place(message) not in self._held:
            return None
        if message.unprompted:
            return Withhold()
        return Withhold(remember=True) if await self._handoffs.hear(message) else None

    async def paid_command(self, message: Incoming) -> None:
        await self._refresh()
        if self._held and self._handoffs.place(message) in self._held:
            raise Refused(notice("The team has this conversation. Try again once you are back with the bot."))

    async def answered_by(self, message: Incoming) -> int | None:
        """The hand-off in whose thread a message is, or to one of whose relayed messages it replies."""
        await self._refresh()
        place = self._handoffs.place(message)
        if (place.channel, place.chat) not in self._desks:
            return None
        label = await self._host.post.label_of(message.session, message.reply_to) if message.reply_to else ""
        if label.startswith(LABEL):
            return int(label.removeprefix(LABEL))
        return await self._host.store.persist(records.in_thread, place) if place.thread else None

    def _note_change(self, news: str) -> None:
        if news != "line":
            self._changes += 1
            self._changed_elsewhere |= news != self._host.node.id
            self._changed.set()

    async def _refresh(self) -> None:
        while self._changes_read != self._changes:
            changes = self._changes
            watched = await self._host.store.persist(records.watched)
            if changes == self._changes:
                self._held, self._desks = watched
                self._changes_read = changes
