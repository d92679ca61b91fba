"""The parts of Slack's payloads that are read."""

import logging
import re

import msgspec
from msgspec import Struct

log = logging.getLogger(__name__)


class SharedFile(Struct):
    name: str | None = ""
    mimetype: str = "application/octet-stream"
    size: int = 0
    duration_ms: int = 0
    url_private: str = ""


class Field(Struct):
    """A labelled value in an app's attachment."""

    title: str | None = ""
    value: str | int | float | None = ""


class Contents(Struct, kw_only=True):
    """What a message holds, whether it is new or shared."""

    text: str = ""
    blocks: list[dict[str, object]] | None = None
    files: list[SharedFile] = []
    attachments: list[Quoted] = []


class Quoted(Contents):
    """A message that was forwarded along, a pasted table, an app's attachment, or a link's preview."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    from_url: str | None = ""
    author_id: str | None = ""
    author_name: str | None = ""
    author_subname: str | None = ""
    ts: str | float | None = ""
    pretext: str | None = ""
    title: str | None = ""
    title_link: str | None = ""
    fields: list[Field] | None = None
    fallback: str | None = ""

    @property
    def is_message(self) -> bool:
        return self.is_share or self.is_msg_unfurl

    @property
    def is_pasted_table(self) -> bool:
        only_tables = {str(block.get("type")) for block in self.blocks or ()} == {"table"}
        return only_tables and not (self.is_message or self.from_url)


class Item(Struct, frozen=True):
    channel: str = ""
    ts: str = ""


class Tally(Struct, frozen=True):
    """One of the emojis that stand on a message. In the history, `users` may be only some of those who gave it."""

    name: str = ""
    count: int = 0
    users: tuple[str, ...] = ()


class Edited(Struct, frozen=True):
    """When a message was last changed."""

    ts: str = ""


class Event(Contents):
    type: str
    subtype: str = ""
    user: str = ""
    bot_id: str | None = None
    channel: str = ""
    ts: str = ""
    thread_ts: str = ""
    event_ts: str = ""
    parent_user_id: str = ""
    reaction: str = ""
    item: Item = Item()
    item_user: str = ""
    latest_reply: str = ""
    reactions: tuple[Tally, ...] = ()
    edited: Edited | None = None
    message: Event | None = None
    """For `message_changed`: the message as it now is, which does not name its channel."""

    @property
    def sent_at(self) -> float:
        return seconds_of(self.ts)


class Named(Struct, frozen=True):
    id: str = ""


class Action(Struct):
    value: str = ""
    action_ts: str = ""


class Payload(Struct):
    type: str
    challenge: str = ""
    event: msgspec.Raw = msgspec.Raw(b"null")
    """Decoded apart, since an event of another type may give the same names other types."""
    user: Named = Named()
    channel: Named = Named()
    message: Event | None = None
    actions: list[Action] = []


class _Typed(Struct):
    type: str


_READ = ("message", "app_mention", "reaction_added", "agent_session_stopped")
_EVENT, _TYPE, _PAYLOAD = msgspec.json.Decoder(Event), msgspec.json.Decoder(_Typed), msgspec.json.Decoder(Payload)


def seconds_of(ts: str) -> float:
    """The Unix time in a message's id, or 0."""
    return float(ts) if re.fullmatch(r"[0-9]+\.[0-9]+", ts) else 0


def is_private(chat: str) -> bool:
    return chat.startswith("D")


def payload_of(data: bytes | msgspec.Raw) -> tuple[Payload, Event | None]:
    try:
        payload: Payload = _PAYLOAD.decode(data)
        if payload.type == "event_callback" and _TYPE.decode(payload.event).type in _READ:
            return payload, _EVENT.decode(payload.event)
    except (msgspec.DecodeError, ValueError) as problem:
        log.warning("Skipped a malformed Slack payload: %s", problem)
        payload = Payload("malformed")
    return payload, None
