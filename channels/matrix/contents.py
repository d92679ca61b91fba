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
# The mautrix bridges mark a forward only in its text: WhatsApp's and Discord's with an arrow, Telegram's with a name.
_FORWARD_HEADING = re.compile(r"(?:> )?↷ Forwarded\b|Forwarded (?:message )?from (?P<author>.{1,300}?):?\n")
_FORWARD_NOTICE = re.compile(r"<\w+ data-mx-forwarded-notice\b")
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


def has_forward_mark(event: Event) -> bool:
    """Whether the sender's client says that a message is a forward."""
    return any(key in event.content for key in _FORWARD_MARKS)


def forwarded_from(event: Event, content: Content) -> str:
    """Whom a forward is said to come from. Empty for a message that shows no sign of being one."""
    for mark in map(event.content.get, _FORWARD_MARKS):
        if isinstance(mark, dict) and isinstance(mark.get("sender"), str) and mark["sender"]:
            return str(mark["sender"])
    if heading := _FORWARD_HEADING.match(words(content)):
        return heading["author"] or "someone unnamed"
    has_notice = _FORWARD_NOTICE.search(_own_html(content))
    return "someone unnamed" if has_forward_mark(event) or has_notice or _is_copy(content) else ""


def _is_copy(content: Content) -> bool:
    """Element forwards a plain copy without the relation, which shows if the original was a reply or an edit."""
    return not content.relation and bool(content.new_content or _REPLY_FALLBACK.match(content.body))


def _own_html(content: Content) -> str:
    return (content.formatted_body or "").rpartition("</mx-reply>")[2]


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
    return tuple((unescape(name), unquote(person)) for person, name in _PILL.findall(_own_html(content)))
