"""The words and files in a message."""

import re
from html import unescape
from urllib.parse import unquote

from sixgate.channels.matrix.wire import Content, Event, FileInfo
from sixgate.gateway import Attachment, Provenance

_FILE_TYPES = {"m.image": "image/jpeg", "m.audio": "audio/ogg", "m.file": "application/octet-stream"}
_UNREADABLE = {
    "m.video": "video",
    "m.sticker": "sticker",
    "m.poll.start": "poll",
    "org.matrix.msc3381.poll.start": "poll",
}
# The specification has no mark for a forward. These are those of the proposals MSC2723 and MSC4553, and of two clients.
_FORWARD_MARKS = (
    "m.forwarded",
    "com.famedly.app.forwarded",
    "org.matrix.msc4553.forwarded",
    "moe.sable.message.forward",
    "xyz.extera.forward",
)
_REPLY_FALLBACK = re.compile(r"> (?:\* )?<@.*\n(?:>.*\n)*\n?")
_PILL = re.compile(r"""<a href=["']https://matrix\.to/#/((?:@|%40)[^"'?<>]{1,800})["']>([^<]{1,300})</a>""")


def words(content: Content) -> str:
    """The text or the caption, without the quotation that older clients put before a reply."""
    if content.msgtype == "m.location":
        return f"[Location: {content.geo_uri.removeprefix('geo:')}]"
    if content.url or content.file:
        return content.body if content.filename and content.filename != content.body else ""
    fallback = _REPLY_FALLBACK.match(content.body) if content.relation and content.relation.in_reply_to else None
    return content.body[fallback.end() :] if fallback else content.body


def forwarded_from(event: Event) -> str:
    """Whom a message that is marked as a forward is said to come from. Empty for any other message."""
    marks = [event.content[key] for key in _FORWARD_MARKS if key in event.content]
    for mark in marks:
        if isinstance(mark, dict) and isinstance(mark.get("sender"), str) and mark["sender"]:
            return str(mark["sender"])
    return "someone unnamed" if marks else ""


def unreadable(event_type: str, content: Content) -> str:
    """The kind of thing that a message holds, if it cannot be put in words."""
    return _UNREADABLE.get(event_type) or _UNREADABLE.get(content.msgtype, "")


def attachments(room: str, event: str, content: Content, provenance: Provenance = "trusted") -> tuple[Attachment, ...]:
    """The message's file. An encrypted one is named by its event, so that its key is not stored."""
    if content.msgtype not in _FILE_TYPES or not (content.url or content.file):
        return ()
    info = content.info or FileInfo()
    attachment = Attachment(
        ref=f"{room} {event}" if content.file else f"url {content.url}",
        media_type=info.mimetype or _FILE_TYPES[content.msgtype],
        name=content.filename or content.body,
        size=max(int(info.size or 0), 0),
        seconds=max(info.duration or 0, 0) / 1000,
        provenance=provenance,
    )
    return (attachment,)


def pills(content: Content) -> tuple[tuple[str, str], ...]:
    """Each name in the text that is linked to a person, with that person's id."""
    html = (content.formatted_body or "").rpartition("</mx-reply>")[2]
    return tuple((unescape(name), unquote(person)) for person, name in _PILL.findall(html))
