"""The parts of Telegram's updates that are read."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct, field

from sixgate.channels.telegram.api import UNREADABLE

log = logging.getLogger(__name__)


class User(Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    active_usernames: tuple[str, ...] = ()


class Chat(Struct):
    id: int
    type: str


class RepliedTo(Struct):
    sender: User | None = field(name="from", default=None)
    forum_topic_created: object = None


class Attachments(Struct, kw_only=True):
    """What people send besides text. A message with none of these and no text is Telegram's own, such as a join."""

    animation: object = None
    audio: object = None
    checklist: object = None
    contact: object = None
    dice: object = None
    document: object = None
    game: object = None
    location: object = None
    paid_media: object = None
    photo: object = None
    poll: object = None
    rich_message: object = None
    sticker: object = None
    story: object = None
    video: object = None
    video_note: object = None
    voice: object = None

    def attachment(self) -> str | None:
        return next((kind for kind in Attachments.__struct_fields__ if getattr(self, kind) is not None), None)


class Message(Attachments):
    message_id: int
    date: int
    chat: Chat
    sender: User | None = field(name="from", default=None)
    sender_chat: object = None
    message_thread_id: int = 0
    is_topic_message: bool = False
    reply_to_message: RepliedTo | None = None
    text: str = ""
    caption: str = ""


class Update(Struct):
    update_id: int
    message: Message | None = None


class _Numbered(Struct):
    update_id: int


_UPDATE = msgspec.json.Decoder(Update)


def decode(batch: Iterable[Raw]) -> Iterator[Update]:
    """One by one, so that a malformed update costs only itself. It keeps its number, to be acknowledged by."""
    for raw in batch:
        try:
            yield _UPDATE.decode(raw)
        except UNREADABLE as problem:
            log.warning("Skipped a malformed Telegram update: %s", problem)
            with suppress(*UNREADABLE):
                yield Update(msgspec.json.decode(raw, type=_Numbered).update_id)
