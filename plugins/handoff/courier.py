"""Putting hand-offs' lines on the bus, and ending those whose time has run out."""

import logging
from math import inf

import trio
from msgspec import structs

from sixgate.gateway import DeliveryError, File, Host, NotConnected, SessionKey, SixgateError, join_notices, notice
from sixgate.gateway.concurrency import finishing
from sixgate.gateway.storage import Bell
from sixgate.gateway.text import loggable, without_quotes
from sixgate.plugins.handoff import records, transcripts, wording
from sixgate.plugins.handoff.records import TOPIC, Handoff, Line
from sixgate.plugins.handoff.relay import LONGEST_SLEEP
from sixgate.plugins.handoff.settings import HandoffSettings
from sixgate.plugins.handoff.team import Team
lazy from sixgate.plugins.handoff import changes
lazy from sixgate.plugins.handoff.earlier import readable

log = logging.getLogger(__name__)

LABEL = "handoff "
"""With a hand-off's number, what `host.post.label_of` gives for a message that was relayed."""
_MOST_FILES = 10
_FILE_BYTES = 20 * 2**20
_DOWNLOAD_SECONDS = 120
_RETRY_SECONDS = 2
_FINISH_SECONDS = 10
_PATIENCE_SECONDS = 120


class Courier:
    """Each send is named after its line, so the bus takes it once however often it is tried."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._post = host.post
        self._team = host.shared(Team)
        self._hours = host.section("handoff", HandoffSettings).hours
        self._busy: set[int] = set()

    async def work(self) -> None:
        """Return once no hand-off is open and every line has been sent."""
        self._busy.clear()
        with Bell(self._store, TOPIC) as bell:
            async with trio.open_nursery() as nursery:
                while True:
                    ended, due = await self._store.persist(changes.end_overdue, int(self._host.now()))
                    if ended:
                        await self._store.announce(TOPIC)
                    waiting = await self._store.persist(records.with_unsent_lines)
                    if due is None and not waiting:
                        return
                    for handoff in waiting:
                        if handoff.id not in self._busy:
                            self._busy.add(handoff.id)
                            nursery.start_soon(self._drain, handoff, bell)
                    await bell.wait(min(max((due or inf) - self._host.now(), 0.01), LONGEST_SLEEP))

    async def _drain(self, handoff: Handoff, bell: Bell) -> None:
        """Each hand-off has its own task, so that one large file holds up nobody else."""
        give_up_at = trio.current_time() + _PATIENCE_SECONDS
        while lines := await self._store.persist(
            records.lines, "handoff = ? AND sent = 0 ORDER BY id LIMIT 1", handoff.id
        ):
            try:
                await self._send(handoff, lines[0], patient=trio.current_time() < give_up_at)
                await self._store.persist(records.mark_sent, lines[0].id)
                give_up_at = trio.current_time() + _PATIENCE_SECONDS
            except SixgateError as error:
                patient = trio.current_time() < give_up_at
                log.log(logging.DEBUG if patient else logging.WARNING, "hand-off %d waits: %s", handoff.id, error)
                await trio.sleep(_RETRY_SECONDS if patient else LONGEST_SLEEP)
        self._busy.discard(handoff.id)
        bell.ring()

    async def _send(self, handoff: Handoff, line: Line, *, patient: bool) -> None:
        once = f"handoff line {line.id}"
        files, problems = await self._files(line)
        await self._tell_user(handoff, line, files, once)
        if problems and line.kind == "user":
            missed = notice("A file of yours did not reach the team, as it was too large or could not be fetched.")
            await self._post.tell(self._place(handoff), missed, once=f"{once} files", to=line.author)
        earlier = []
        if line.kind == "opened":
            condition = "handoff = ? AND kind IN ('earlier', 'bot') ORDER BY id"
            earlier = await self._store.persist(records.lines, condition, handoff.id)
        for chat, memory in await self._team.desks(handoff.person, patient=patient):
            shown = readable(self._host, earlier, memory)
            text = join_notices("\n\n", [wording.for_team(handoff, line, shown), *problems])
            desk = await self._desk(handoff, chat, patient=patient)
            if problems or not self._was_written_at(line, desk):
                await self._post.send(
                    desk,
                    text,
                    once=once,
                    person=line.author if line.kind == "user" else handoff.person,
                    about={each.author for each in (line, *shown) if each.author},
                    files=files if line.kind == "user" else (),
                    label=f"{LABEL}{handoff.id}",
                    verbatim=line.kind in ("user", "team"),
                )
            for each in filter(wording.is_shortened, (line, *shown)):
                await self._send_whole(handoff, each, desk)

    async def _send_whole(self, handoff: Handoff, line: Line, desk: SessionKey) -> None:
        """It is a message of its own, since the user's files may be all that one message can take."""
        text = without_quotes(line.text)  # erasing a quote's author would not reach into the file
        await self._post.send(
            desk,
            notice("The whole message is in this file."),
            once=f"handoff line {line.id} whole",
            person=line.author,
            files=[File("message.txt", "text/plain", self._host.config.redact(text).encode())],
            label=f"{LABEL}{handoff.id}",
        )

    async def _tell_user(self, handoff: Handoff, line: Line, files: list[File], once: str) -> None:
        text = line.text if line.kind == "team" else wording.for_user(handoff, line, self._hours)
        if not text and line.kind != "team":
            return
        place = self._place(handoff)
        if line.kind != "team":
            await self._post.tell(place, text, once=f"{once} user", to=handoff.person)
            return
        await self._post.say(
            place,
            text,
            once=f"{once} user",
            source=transcripts.TEAM_REPLY,
            person=handoff.person,
            private=handoff.private,
            provenance="outside",
            files=files,
            heading=wording.TEAM_LABEL,
        )

    def _was_written_at(self, line: Line, desk: SessionKey) -> bool:
        here = structs.replace(desk, channel=self._post.identity(desk.channel))
        return line.kind == "team" and bool(line.written_in and structs.replace(line.written_in, member="") == here)

    async def _desk(self, handoff: Handoff, chat: SessionKey, *, patient: bool) -> SessionKey:
        """The hand-off's thread in one of the team's chats, or the chat itself if none can be opened."""
        stored = structs.replace(chat, channel=self._post.identity(chat.channel))
        thread = await self._store.persist(records.thread_at, handoff.id, stored)
        if thread is None:
            async with finishing(_FINISH_SECONDS):  # or the next courier would open a second one
                thread = await self._open_thread(handoff, chat, patient=patient)
                await self._store.persist(records.add_desk, handoff, structs.replace(stored, thread=thread))
                await self._store.announce(TOPIC)
        return structs.replace(chat, thread=thread)

    async def _open_thread(self, handoff: Handoff, chat: SessionKey, *, patient: bool) -> str:
        try:
            return await self._post.open_thread(chat, wording.title(handoff), label=f"{LABEL}{handoff.id}")
        except DeliveryError as error:
            if patient and not (error.permanent or error.maybe_sent):
                raise
            log.warning("%s: no thread was opened for hand-off %d: %s", chat, handoff.id, error)
            return ""

    async def _files(self, line: Line) -> tuple[list[File], list[str]]:
        """A line's files as they are, within one size for all, and a notice if any is left out."""
        if not (line.attachments and line.written_in):
            return [], []
        channel = self._host.channels[self._channel(line.written_in)]
        files = []
        room = _FILE_BYTES
        for attachment in line.attachments[:_MOST_FILES]:
            try:
                if attachment.size <= room:
                    with trio.fail_after(_DOWNLOAD_SECONDS):
                        data = await channel.download(attachment, room)
                    files.append(File(wording.file_name(attachment), attachment.media_type, data))
                    room -= len(data)
            except Exception as error:  # one file must not keep the words back
                log.warning("a file from %s is not relayed: %s", line.author, loggable(error))
        if len(files) == len(line.attachments):
            return files, []
        return files, [notice("A file that came with this was too large or could not be fetched.")]

    def _place(self, handoff: Handoff) -> SessionKey:
        return structs.replace(handoff.place, channel=self._channel(handoff.place))

    def _channel(self, place: SessionKey) -> str:
        name = self._post.channel_of(place.channel)
        if name is None:
            raise NotConnected(f"the bot {place.channel} is not connected")
        return name
