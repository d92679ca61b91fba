"""From a channel's messages to what a model reads: who wrote them, what they quote and what is attached."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import trio
from msgspec import structs

from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.pipeline.interceptor import Respond
from sixgate.gateway.pipeline.parts import Reading
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.sessions.allowance import NoRoom
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.turns import Lease
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine
from sixgate.gateway.turn.interceptors import on_arrival
from sixgate.gateway.values.errors import HttpError, Refused, SixgateError
from sixgate.gateway.values.history import (
    AssistantMessage,
    Conversation,
    Exchange,
    Provenance,
    UserMessage,
    least_trusted,
)
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.messages import Attachment, Incoming
from sixgate.gateway.values.notices import join_notices, notice, notice_of
from sixgate.gateway.values.text import clip, valid_unicode
lazy from sixgate.gateway.store import quotes
lazy from sixgate.gateway.values.quotes import (
    QUOTE_CHARACTERS,
    THREAD_CHARACTERS,
    quote_of,
    quoted_file,
    quoted_thread,
    thread_authors,
)

log = logging.getLogger(__name__)

MAX_ATTACHMENTS = 10
GATHER_SECONDS = 1.5
"""How long to wait for the next piece of an album or a paste."""
LONGEST_GATHERING = 10
_ATTACHMENT_SECONDS = 180
_OVERHEARD_CHARACTERS = 1000
_OVERHEARD_KEPT = 50


def joined(messages: Sequence[Incoming]) -> Incoming:
    """One sender's messages as one."""
    if len(messages) == 1:
        return messages[0]
    messages = _as_edited(messages)
    return structs.replace(
        messages[-1],
        edits=next((message.edits for message in messages if message.edits), ""),
        text="\n\n".join(filter(None, (message.text for message in messages))),
        quote="\n\n".join(dict.fromkeys(message.quote for message in messages if message.quote)),
        quote_authors=tuple(dict.fromkeys(author for message in messages for author in message.quote_authors)),
        attachments=tuple(dict.fromkeys(attachment for message in messages for attachment in message.attachments)),
        remark=" ".join(dict.fromkeys(message.remark for message in messages if message.remark)),
        provenance=least_trusted(*(message.provenance for message in messages)),
        # A quote of the bot's own words is treated with more care, so it counts if any message had one.
        reply_to=next((message.reply_to for message in reversed(messages) if message.reply_to), ""),
    )


def _as_edited(messages: Sequence[Incoming]) -> list[Incoming]:
    """An edit takes the place of its message, if that is among them."""
    latest: dict[str, Incoming] = {}
    for message in messages:
        id = message.edits or message.id
        earlier = latest.get(id)
        latest[id] = structs.replace(message, id=earlier.id, edits=earlier.edits) if earlier else message
    return list(latest.values())


def overhear(conversation: Conversation, messages: Sequence[Incoming]) -> None:
    """Each is an exchange of its own, so that forgetting one person leaves the others' words."""
    for message in messages:
        text, notes = clip(message.text, _OVERHEARD_CHARACTERS), f"[{_author(message)}, not to you]"
        if text != message.text:  # its author did not address the bot, so it is for whoever asks to be told
            notes += "\n[Only its start and end were kept. Say so if you are asked about it.]"
        overheard = UserMessage(text, notes, provenance=message.provenance)
        conversation.exchanges.append(Exchange.of([overheard], message.sender, message.sent_at))
    unanswered = [exchange for exchange in conversation.exchanges if len(exchange.messages) == 1]
    conversation.drop(unanswered[:-_OVERHEARD_KEPT])


async def divert(engine: Engine, turn: Turn, messages: Sequence[Incoming]) -> tuple[list[Incoming], list[str]]:
    """Offer each message to the interceptors. Returns those that are left for the model, and the replies to others."""
    decisions = [await on_arrival(engine, message) for message in messages]
    left, replies = [], []
    for message, decision in zip(messages, decisions, strict=True):
        if decision is None:
            left.append(message)
        elif isinstance(decision, Respond):
            replies.append(decision.text)
        elif decision.remember and not turn.is_retry:
            turn.conversation.exchanges.append(_unread(engine, message))
    return left, replies


def _unread(engine: Engine, message: Incoming) -> Exchange:
    """A message for the history, without its files and under the interceptors' masks."""
    text = message.text or "(An attachment.)"
    for interceptor in engine.interceptors:
        text = interceptor.history(text)
    notes = [] if message.private else [f"[{_author(message)}]"]
    if message.attachments:
        notes.append("[What was attached has not been read.]")
    kept = UserMessage(text, "\n".join(notes), provenance=message.provenance)
    return Exchange.of([kept], message.sender, engine.now())


class MessageReader:
    """Adds a message's quote, attachments and author to its turn."""

    def __init__(self, engine: Engine, channel: Channel[Any], turn: Turn) -> None:
        self._engine, self._channel, self._turn = engine, channel, turn
        self.remarks: list[str] = []
        """For the sender: what could not be read."""

    async def read_thread(self, store: Database, lease: Lease) -> None:
        """Add what a group wrote in the thread before, if this is the session's first turn."""
        if lease.turn != 1 or self._turn.origin.private or not (before := await self._said_before()):
            return
        thread = quoted_thread(before)
        await store.persist(quotes.note, lease.session, thread_authors(thread))
        self._turn.notes.append(f"[Earlier in this thread]\n{thread}")
        self._turn.outside.add("other members' messages")
        if len(before) > THREAD_CHARACTERS:
            self.remarks.append(notice("This thread is long, so I read only the start and the end of it."))

    async def read(self, *, thread_files: bool = True) -> None:
        message, notes = self._turn.origin, self._turn.notes
        if not message.private:
            notes.append(f"[{_author(message)}]")
        if message.edits:
            notes.append("[The sender edited an earlier message. Go by this wording.]")
        in_thread = message.session.thread and not message.unprompted
        if thread_files and in_thread and (files := await self._files_before()):
            message = self._turn.origin = structs.replace(message, attachments=message.attachments + files)
        if message.quote or message.attachments:
            await self._read_extras()

    async def note_file_authors(self, store: Database, lease: Lease) -> None:
        """Record whose files a thread has brought in, so that their erasure finds this session."""
        message = self._turn.origin
        if authors := {each.author for each in message.attachments} - {"", *message.quote_authors}:
            await store.persist(quotes.note, lease.session, authors)

    async def _read_extras(self) -> None:
        turn, message = self._turn, self._turn.origin
        texts = [quote_of(message), message.text]
        provenances = [message.provenance, self._take_in(message.quote, self._quote_provenance(), "a quote")]
        if len(message.quote) > QUOTE_CHARACTERS and not self._is_in_view(message.quote):
            self.remarks.append(notice("The message that you quoted is long, so I read only the start and the end."))
        self._take_in(message.text, message.provenance, "a forward")
        for attachment in message.attachments[:MAX_ATTACHMENTS]:
            if reading := await self._attempt(attachment):
                self.remarks += filter(None, [reading.remark])
                images = reading.images
                provenances.append(self._take_in("", attachment.provenance, "an attachment"))
                if isinstance(reading.content, str):
                    text = valid_unicode(reading.content)
                    texts.append(quoted_file(attachment.author, text) if attachment.author else text)
                    provenance = least_trusted(reading.provenance, attachment.provenance)
                    provenances.append(self._take_in(text, provenance, "an attachment"))
                else:
                    images += (reading.content,)
                turn.images += tuple(structs.replace(image, author=attachment.author) for image in images)
        if len(message.attachments) > MAX_ATTACHMENTS:
            self.remarks.append(notice(t"I read only the first {MAX_ATTACHMENTS} attachments."))
        turn.origin = structs.replace(
            message, text="\n\n".join(filter(None, texts)), provenance=least_trusted(*provenances)
        )
        if not (turn.text.strip() or turn.images):
            raise Refused(join_notices("\n", self.remarks))
        turn.notes += (f"[The sender was told: {remark}]" for remark in self.remarks)

    async def _attempt(self, attachment: Attachment) -> Reading | None:
        try:
            with trio.move_on_after(_ATTACHMENT_SECONDS):
                reading = await self._reading(attachment)
                await self._hold_room(reading)
                return reading
            reason = notice("it took too long")
        except NoRoom:
            reason = notice("there is no room for it in the storage allowance")
        except HttpError as error:
            log.warning("%s: an attachment could not be fetched: %s", self._turn.origin.session, error)
            reason = notice("it could not be fetched, so please send it again")
        except SixgateError as error:
            reason = str(error).rstrip(".") if str(error).endswith(".") else notice_of(error)
        name = _one_line(attachment.name).replace("`", "")
        what = f"`{name}`" if name else notice("that attachment")
        self.remarks.append(notice(t"I could not read {what}: {reason}."))
        return None

    async def _reading(self, attachment: Attachment) -> Reading:
        for reader in self._engine.readers:
            if max_bytes := reader.max_bytes(attachment):
                if attachment.size > max_bytes:
                    megabytes = max_bytes / 2**20
                    raise Refused(notice(t"it is over my limit of {megabytes:g} MB"))
                return await reader.read(attachment, await self._channel.download(attachment, max_bytes), self._turn)
        raise Refused(notice("I do not take that kind of file"))

    async def _hold_room(self, reading: Reading) -> None:
        """It goes by what was read, since a platform may give no size, or a false one."""
        turn, content = self._turn, reading.content
        parts = [msgspec.json.encode(valid_unicode(content)) if isinstance(content, str) else content.data]
        for data in (*parts, *(image.data for image in reading.images)):
            await self._engine.allowance.hold_for_turn(turn.id, turn.origin.sender, turn.rights, data)

    async def _said_before(self) -> str:
        try:
            with trio.fail_after(STAGE_SECONDS):
                return valid_unicode(await self._channel.said_before(self._turn.origin))
        except Exception as error:
            log.warning("%s: the thread could not be fetched: %s", self._turn.origin.session, loggable(error))
            self._turn.notes.append("[This thread's earlier messages could not be fetched. Say so if you need them.]")
            return ""

    async def _files_before(self) -> tuple[Attachment, ...]:
        """A thread replies to its first message, whose files are brought in once."""
        if any(len(exchange.messages) > 1 for exchange in self._turn.conversation.exchanges):
            return ()
        try:
            with trio.fail_after(STAGE_SECONDS):
                return await self._channel.files_before(self._turn.origin)
        except Exception as error:
            log.warning("%s: the thread's files could not be fetched: %s", self._turn.origin.session, loggable(error))
            self._turn.notes.append("[Any files that began this thread could not be fetched. Say so if you need them.]")
            return ()

    def _take_in(self, text: str, provenance: Provenance, source: str) -> Provenance:
        """Each piece is judged alone, so that the sender's own link stays free to fetch beside a tainted quote."""
        if provenance != "trusted":
            self._turn.outside.add(source)
        if provenance != "tainted":
            self._turn.outside.supply(text)
        return provenance

    def _is_in_view(self, quote: str) -> bool:
        """Whether the model has the quoted message in its history, so that cutting the quote loses nothing."""
        words = _words(quote)
        said = (each.text for exchange in self._turn.conversation.exchanges for each in exchange.messages)
        return any(len(text) > QUOTE_CHARACTERS // 2 and words <= _words(text) for text in said)

    def _quote_provenance(self) -> Provenance:
        message = self._turn.origin
        if not message.quote:
            return "trusted"
        if not message.reply_to:
            return "outside"
        # Platforms quote a reply as it was rendered, so only its words can be compared.
        words = _words(message.quote)
        for exchange in self._turn.conversation.exchanges:
            answers = " ".join(each.text for each in exchange.messages if isinstance(each, AssistantMessage))
            if not exchange.outside and words <= _words(answers):
                return "trusted"
        return "tainted"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _author(message: Incoming) -> str:
    name = _one_line(message.sender_name).translate(str.maketrans("", "", "[]()"))
    return f"From {name} ({message.sender})" if name else f"From {message.sender}"


def _one_line(name: str) -> str:
    return " ".join(valid_unicode(name).split())[:64]
