"""Replies as the parameters of sendMessage. Styles go as entities, which need no escaping and so cannot be forged."""

from typing import Any

from msgspec import Struct

from sixgate.channels import kit
from sixgate.channels.telegram.inbound import replied_message_id
from sixgate.gateway import Outgoing, SessionKey

MAX_UNITS = 4096
MAX_ENTITIES = 100  # Telegram ignores any more, and link targets would go with them
GENERAL_TOPIC = "1"  # is written to by naming no topic

_ENTITY_TYPES: dict[kit.Style, str] = {
    "bold": "bold",
    "italic": "italic",
    "strikethrough": "strikethrough",
    "code": "code",
    "code_block": "pre",
    "quote": "blockquote",
    "link": "text_link",
}


class Part(Struct, frozen=True):
    rich: kit.RichText
    reply_to: int = 0


class _Entity(Struct, omit_defaults=True):
    type: str
    offset: int
    length: int
    url: str = ""
    language: str = ""


def is_group(session: SessionKey) -> bool:
    return session.chat.startswith("-")


def split(reply: Outgoing) -> list[Part]:
    """In a group the first part is a reply, to show whose message it answers."""
    first, *rest = kit.split(kit.render(reply.text), max_units=MAX_UNITS, max_spans=MAX_ENTITIES)
    reply_to = replied_message_id(reply.answers[-1]) if reply.answers and is_group(reply.session) else 0
    return [Part(first, reply_to), *map(Part, rest)]


def destination(session: SessionKey) -> dict[str, Any]:
    if session.thread in ("", GENERAL_TOPIC):
        return {"chat_id": int(session.chat)}
    return {"chat_id": int(session.chat), "message_thread_id": int(session.thread)}


def message(session: SessionKey, part: Part) -> dict[str, Any]:
    # A preview makes Telegram fetch a URL that the model chose, which could carry the conversation out.
    params = destination(session) | {"text": part.rich.text, "link_preview_options": {"is_disabled": True}}
    if part.rich.spans:
        params["entities"] = [_entity(part.rich.text, span) for span in part.rich.spans]
    if part.reply_to:
        params["reply_parameters"] = {"message_id": part.reply_to, "allow_sending_without_reply": True}
    return params


def _entity(text: str, span: kit.Span) -> _Entity:
    offset, length = kit.utf16_length(text[: span.start]), kit.utf16_length(text[span.start : span.end])
    return _Entity(_ENTITY_TYPES[span.style], offset, length, span.url, span.language)
