"""What people can do with hand-offs, from chat, the shell, the API and the console."""

import re
from math import inf

import trio
from msgspec import json, structs

from sixgate.gateway import AuditEntry, ConfigError, Host, Incoming, Refused, SessionKey, notice
from sixgate.gateway.storage import marks
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.handoff import records
from sixgate.plugins.handoff.records import LONGEST_TEXT, TOPIC, Cause, Handoff, Line, NoSuchHandoff
from sixgate.plugins.handoff.settings import HandoffSettings
from sixgate.plugins.handoff.team import Team
lazy from sixgate.plugins.handoff import changes, earlier

_EXCHANGES = 3
_PAGE = 200
_END_OF_TIME = 2**40
_NUMBER = re.compile(r"#([0-9]{1,15})")


class Handoffs:
    """`host.shared(Handoffs)`. A method that takes `by` checks that person's rights, and raises `Refused`.

    `which` is a hand-off's number, or the person or chat as a moderator would write it.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._settings = host.section("handoff", HandoffSettings)
        self._team = host.shared(Team)

    async def between(
        self, since: float, before: float = _END_OF_TIME, *, limit: int = _PAGE
    ) -> list[tuple[Handoff, str]]:
        """For reports: the hand-offs that began in a period, open or over, newest first, each with its question.

        The caller checks who may see them.
        """
        return await self._store.run(records.with_questions, int(since), int(min(before, _END_OF_TIME)), limit)

    async def listed(self, by: str, *, ended: bool = False, before: int = _END_OF_TIME) -> list[Handoff]:
        """A page of the open hand-offs, or with `ended` of all, newest first. `before` is a hand-off's number."""
        await self._team.require(by, "handoffs")
        condition = "id < ?" if ended else "id < ? AND ending = ''"
        return await self._store.run(records.select, f"{condition} ORDER BY id DESC LIMIT {_PAGE}", before)

    async def transcript(self, by: str, which: int | str, *, after: int = 0) -> list[Line]:
        """A page of a hand-off's lines, from after a line's id. A look that shows anything is audited.

        An answer that could draw on documents that are closed to `by` is withheld.
        """
        await self._team.require(by, "handoffs")
        handoff = await self._find(which)
        page = f"handoff = ? AND id > ? ORDER BY id LIMIT {_PAGE}"
        lines = await self._store.run(records.lines, page, handoff.id, after)
        if lines:
            entry = AuditEntry(self._now(), by, "", "viewed", handoff.address, f"hand-off {handoff.id}")
            await self._host.people.audit.add(entry)
        return earlier.readable(self._host, lines, await self._team.memory_of(by))

    async def reply(
        self, by: str, which: int | str, text: str, *, message: Incoming | None = None, once: str = ""
    ) -> Handoff:
        """Write to the user, and hold the conversation if nobody does. `message` is the chat message that asks to.

        A second reply with the same `once` is not sent.
        """
        await self._team.require(by, "reply")
        handoff = await self._find(which)
        line = Line(kind="team", at=self._now(), author=by, text=valid_unicode(text).strip())
        source = once or None
        if message:
            if message.provenance != "trusted":
                raise Refused(notice("I do not pass on forwarded text, so nothing was sent. Please type your reply."))
            # The files of the message that it replies to are the user's.
            own = tuple(each for each in message.attachments if each.provenance == "trusted")
            line = structs.replace(line, name=message.sender_name, attachments=own, written_in=self.place(message))
            source = self._source(message)
        if not (line.text or line.attachments) or len(line.text) > LONGEST_TEXT:
            raise Refused(notice(t"A reply needs a text of at most {LONGEST_TEXT:,} characters."))
        accounts = self._host.people.accounts(by)
        before = await self._store.run(changes.answer, handoff.id, line, source, self._quiet_at(), accounts, sync=True)
        await self._announce()
        if before.ending:
            await self._silence(handoff)
        return handoff

    async def release(self, by: str, which: int | str) -> Handoff:
        """Give a conversation back to the bot."""
        await self._team.require(by, "release")
        return await self._release(by, await self._find(which))

    async def take_over(self, by: str, which: int | str, *, name: str = "") -> Handoff:
        """Hold a conversation, whether the bot or another moderator has it. `name` is that of `by`."""
        await self._team.require(by, "takeover")
        if isinstance(which, int) or _NUMBER.fullmatch(which):
            sessions = await self._host.sessions.listed(id=(await self._find(which)).session)
        else:
            sessions = await self._host.sessions.listed(id=await self._session_of(which))
        if not sessions:
            raise Refused(notice("I have no conversation with that person or chat."))
        session = sessions[0]
        private = not session.owner.startswith("chat ")
        exchanges = await self._host.sessions.history(session.id, last=_EXCHANGES)
        person = session.owner if private else session.key.member or (exchanges[-1].sender if exchanges else by)
        if private:
            await self._team.require_rank(by, person)
        new = Handoff(
            session=session.id,
            place=session.key,
            address=session.owner.removeprefix("chat "),
            private=private,
            person=person,
            name="",
            cause="takeover",
            at=self._now(),
            due=self._quiet_at(),
        )
        lines = await earlier.as_lines(self._host, session.id, exchanges)
        handoff = await self._store.run(changes.take_over, new, lines, by, name, sync=True)
        await self._announce()
        await self._silence(handoff)
        return handoff

    async def call(self, message: Incoming, cause: Cause) -> Handoff:
        """Ask for a human in a message's conversation. Raises `Refused`."""
        place = self.place(message)
        session = await self._host.sessions.open(place, message.owner)
        if found := await self._store.run(records.select, "session = ? AND ending = ''", session):
            return found[0]
        if not self._team.can_call(message):
            raise Refused(notice("There is nobody here whom I can call."))
        await self._require_rate(message.sender)
        new = Handoff(
            session=session,
            place=place,
            address=message.owner.removeprefix("chat "),
            private=message.private,
            person=message.sender,
            name=message.sender_name,
            cause=cause,
            at=self._now(),
            due=self._now() + int(self._settings.wait_minutes * 60),
        )
        exchanges = await self._host.sessions.history(session, last=_EXCHANGES)
        lines = await earlier.as_lines(self._host, session, exchanges)
        handoff = await self._store.run(changes.begin, new, lines, sync=True)
        await self._announce()
        await self._silence(handoff)
        return handoff

    async def is_with_team(self, session: SessionKey, *, since: float = inf) -> bool:
        """Whether a conversation is handed off, so that the bot is silent in it: now, or at any time `since`."""
        place = structs.replace(session, channel=self._host.post.identity(session.channel))
        found = await self._store.run(records.select, "ending = ''")
        if since != inf:
            found += await self._store.run(records.select, "ended_at >= ?", int(since))
        return any(handoff.place == place for handoff in found)

    async def withdraw(self, message: Incoming) -> None:
        """Let a user who called for a human go back to the bot."""
        for handoff in await self._store.run(records.select, "person = ? AND ending = ''", message.sender):
            if handoff.place == self.place(message) and handoff.cause != "takeover":
                await self._release(message.sender, handoff)
                return
        raise Refused(notice("You have no open request for a person here, so there is nothing to end."))

    async def hear(self, message: Incoming) -> bool:
        """Relay a user's message to the team. False if its conversation is the bot's."""
        line = Line(
            kind="user",
            at=self._now(),
            author=message.sender,
            name=message.sender_name,
            text=message.text,
            attachments=message.attachments,
            written_in=self.place(message),
        )
        # The write that ends the message's turn is synced, and takes this one to the disk with it.
        held = await self._store.persist(
            changes.hear, self.place(message), line, self._source(message), self._quiet_at()
        )
        await self._store.announce(TOPIC, "line")
        return held

    def place(self, message: Incoming) -> SessionKey:
        """A message's session under the bot's own id, which outlasts a renaming of the channel."""
        return structs.replace(message.session, channel=self._host.post.identity(message.session.channel))

    async def _release(self, by: str, handoff: Handoff) -> Handoff:
        await self._store.run(changes.release, handoff.id, by, self._now(), sync=True)
        await self._announce()
        return handoff

    async def silence_at(self, place: SessionKey) -> None:
        """Stop a turn that is under way in a conversation, if the team has it."""
        for handoff in await self._store.persist(records.select, "ending = '' AND place = ?", json.encode(place)):
            await self._silence(handoff)

    async def _announce(self) -> None:
        """The news names this daemon, so that the others know that they hear of the change late."""
        await self._store.announce(TOPIC, self._host.node.id)

    async def _silence(self, handoff: Handoff) -> None:
        """Stop a turn that is under way, and give the team what it was answering."""
        with trio.CancelScope(shield=True):  # that turn may be the caller
            for message in await self._host.post.interrupt(handoff.session):
                if not message.unprompted and message.session.channel in self._host.post.buses:
                    await self.hear(message)

    async def _require_rate(self, person: str) -> None:
        accounts = self._host.people.accounts(person)
        lately = f"person IN ({marks(accounts)}) AND cause != 'takeover' AND at > ?"
        calls = await self._store.run(records.select, lately, *accounts, self._now() - 3600)
        most = self._settings.calls_per_hour
        # An erasure takes the person's hand-offs with it, but not their rates.
        if len(calls) >= most or not await self._host.people.within_rate(person, "human", per_minute=most):
            raise Refused(notice("You have called for a human several times lately. Please try again later."))

    async def _find(self, which: int | str) -> Handoff:
        """The one that is open, or else the latest."""
        number = _NUMBER.fullmatch(f"#{which}" if isinstance(which, int) else which)
        if number:
            found = await self._store.run(records.select, "id = ?", int(number[1]))
        else:
            found = await self._of(await self._address(str(which)))
        if not found:
            raise NoSuchHandoff
        return found[0]

    async def _of(self, address: str) -> list[Handoff]:
        """The hand-offs of a person or chat, with an open one first. Raises `Refused` if several are open."""
        found = await self._store.run(records.select, "address = ? ORDER BY ending != '', id DESC LIMIT 20", address)
        numbers = [f"`#{each.id}`" for each in found if not each.ending]
        if len(numbers) > 1:
            choices = ", ".join(numbers)
            raise Refused(notice(t"Several hand-offs are open there. Name one of {choices}."))
        return found

    async def _session_of(self, written: str) -> int:
        """The conversation that is handed off already, or else the one that was last used."""
        address = await self._address(written)
        for handoff in await self._of(address):
            if not handoff.ending:
                return handoff.session
        for owner in (address, f"chat {address}"):
            for session in await self._host.sessions.listed(owner=owner, limit=1):
                return session.id
        raise Refused(notice("I have no conversation with that person or chat."))

    async def _address(self, written: str) -> str:
        written = written.strip("` ")
        try:
            return self._host.people.permissions.roster.id_of(written, "group")
        except ConfigError:
            return await self._host.people.identify(written)

    def _source(self, message: Incoming) -> str:
        return f"{self.place(message).channel} {message.id}"

    def _now(self) -> int:
        return int(self._host.now())

    def _quiet_at(self) -> int:
        return self._now() + int(self._settings.quiet_minutes * 60)
