"""From a channel's messages to what a model reads: who wrote them, what they quote and what is attached."""

import logging
from collections.abc import Sequence
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.access.injection import injection_risk
from sixgate.gateway.errors import HttpError, Refused, SixgateError
from sixgate.gateway.extend.channel import Channel
from sixgate.gateway.extend.parts import Reading
from sixgate.gateway.history import Conversation, Exchange, UserMessage
from sixgate.gateway.messages import Attachment, Incoming
from sixgate.gateway.text import clip, valid_unicode
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine
from sixgate.gateway.turn.state import Turn

log = logging.getLogger(__name__)

MAX_ATTACHMENTS = 10
_ATTACHMENT_SECONDS = 180
_QUOTE_CHARACTERS = 4000
_THREAD_CHARACTERS = 8000
_OVERHEARD_CHARACTERS = 1000
_OVERHEARD_KEPT = 50


def joined(messages: Sequence[Incoming]) -> Incoming:
    """One sender's messages as one."""
    if len(messages) == 1:
        return messages[0]
    return structs.replace(
        messages[-1],
        text="\n\n".join(filter(None, (message.text for message in messages))),
        quote="\n\n".join(dict.fromkeys(message.quote for message in messages if message.quote)),
        attachments=tuple(attachment for message in messages for attachment in message.attachments),
    )


def overhear(conversation: Conversation, messages: Sequence[Incoming]) -> None:
    """Each is an exchange of its own, so that forgetting one person leaves the others' words."""
    for message in messages:
        said = UserMessage(clip(message.text, _OVERHEARD_CHARACTERS), f"[{_author(message)}, not to you]")
        conversation.exchanges.append(Exchange.of([said], message.sender, message.sent_at))
    unanswered = [exchange for exchange in conversation.exchanges if len(exchange.messages) == 1]
    conversation.drop(unanswered[:-_OVERHEARD_KEPT])


class Reader:
    def __init__(self, engine: Engine, channel: Channel[Any], turn: Turn) -> None:
        self._engine, self._channel, self._turn = engine, channel, turn
        self.remarks: list[str] = []
        """For the sender: what could not be read."""

    async def read(self, *, opens_session: bool) -> None:
        message, notes = self._turn.origin, self._turn.notes
        if not message.private:
            if opens_session and (before := await self._said_before()):
                notes.append(f"[Earlier in this thread]\n{self._quoted(before, _THREAD_CHARACTERS, 'the thread')}")
            notes.append(f"[{_author(message)}]")
        if message.quote or message.attachments:
            await self._read_extras()

    async def _read_extras(self) -> None:
        turn, message = self._turn, self._turn.origin
        texts = [self._quoted(message.quote, _QUOTE_CHARACTERS, "a quote"), message.text]
        for attachment in message.attachments[:MAX_ATTACHMENTS]:
            if reading := await self._attempt(attachment):
                self.remarks += filter(None, [reading.remark])
                if isinstance(reading.content, str):
                    texts.append(self._scanned(valid_unicode(reading.content), "an attachment"))
                else:
                    turn.images += (reading.content,)
        if len(message.attachments) > MAX_ATTACHMENTS:
            self.remarks.append(f"I read only the first {MAX_ATTACHMENTS} attachments.")
        turn.origin = structs.replace(message, text="\n\n".join(filter(None, texts)))
        if not (turn.text.strip() or turn.images):
            raise Refused("\n".join(self.remarks))
        turn.notes += (f"[The sender was told: {remark}]" for remark in self.remarks)

    async def _attempt(self, attachment: Attachment) -> Reading | None:
        try:
            with trio.move_on_after(_ATTACHMENT_SECONDS):
                return await self._reading(attachment)
            reason = "it took too long"
        except HttpError as error:
            log.warning("%s: an attachment could not be fetched: %s", self._turn.origin.session, error)
            reason = "it could not be fetched, so please send it again"
        except SixgateError as error:
            reason = str(error).rstrip(".")
        name = _one_line(attachment.name).replace("`", "")
        self.remarks.append(f"I could not read {f'`{name}`' if name else 'that attachment'}: {reason}.")
        return None

    async def _reading(self, attachment: Attachment) -> Reading:
        for reader in self._engine.readers:
            if max_bytes := reader.max_bytes(attachment):
                if attachment.size > max_bytes:
                    raise Refused(f"it is over my limit of {max_bytes / 2**20:g} MB")
                return await reader.read(attachment, await self._channel.download(attachment, max_bytes), self._turn)
        raise Refused("I do not take that kind of file")

    async def _said_before(self) -> str:
        try:
            with trio.fail_after(STAGE_SECONDS):
                return valid_unicode(await self._channel.said_before(self._turn.origin))
        except Exception as error:
            log.warning("%s: the thread's earlier messages could not be fetched: %r", self._turn.origin.session, error)
            return ""

    def _quoted(self, text: str, limit: int, source: str) -> str:
        return text and "> " + self._scanned(clip(text, limit), source).replace("\n", "\n> ")

    def _scanned(self, text: str, source: str) -> str:
        """Others may have written it, so it is held to the same suspicion as a tool's result."""
        if injection_risk(text) > self._engine.safety.injection_threshold:
            self._turn.suspect_results.append(source)
        return text


def _author(message: Incoming) -> str:
    name = _one_line(message.sender_name).translate(str.maketrans("", "", "[]()"))
    return f"From {name} ({message.sender})" if name else f"From {message.sender}"


def _one_line(name: str) -> str:
    return " ".join(valid_unicode(name).split())[:64]
