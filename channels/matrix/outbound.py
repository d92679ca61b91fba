"""Replies as the content of events."""

import re
from collections.abc import Sequence
from html import escape

from sixgate.channels.kit import Limits, Part, RichText, Span
from sixgate.channels.matrix.wire import Json
from sixgate.gateway import Button, File

# An event holds 65,536 bytes, into which the text goes twice, as HTML too, and grows by a third when encrypted.
# Synapse lets an account send an event every five seconds, and an edit is one.
LIMITS = Limits(
    max_bytes=12_000, max_spans=200, button_bytes=1000, private_edit_every=6, group_edit_every=10, typing_every=5
)
TYPING_MILLISECONDS = 8000
ANSWERS = "sixgate.answers"
"""The field of a reply that lists the events which it answers. Clients do not show it."""

_YES = "✅"
_ALWAYS = "🔁"
_NO = "❌"
_OTHERS = "🔵🟢🟡🟣🟠🟤"
BUTTON_EMOJI = frozenset(_YES + _ALWAYS + _NO + _OTHERS)

_TAGS = {"bold": "strong", "italic": "em", "strikethrough": "del", "code": "code", "quote": "blockquote"}
_BLOCKS = ("code_block", "quote")
_EVERYONE = re.compile(r"@(?=room\b)", re.IGNORECASE)
_EDIT_FALLBACK_CHARACTERS = 500


def reactions(buttons: Sequence[Button]) -> dict[str, Button]:
    """Matrix has no buttons, so each is a reaction."""
    chosen: dict[str, Button] = {}
    others = iter(_OTHERS)
    for button in buttons:
        match button.command.split():
            case ["/approve", _, "always"]:
                emoji = _ALWAYS
            case ["/approve", _] | [_, "confirm", *_]:
                emoji = _YES
            case ["/deny", _] | [_, "cancel"]:
                emoji = _NO
            case _:
                emoji = ""
        if not emoji or emoji in chosen:
            emoji = next(others, "")
        if emoji:
            chosen[emoji] = button
    return chosen


def message(part: Part) -> Json:
    """A part's text, which notifies nobody whom it names."""
    rich = part.rich
    buttons = reactions(part.buttons)
    if buttons:
        legend = " · ".join(f"{emoji} {button.label}" for emoji, button in buttons.items())
        rich = RichText(f"{rich.text}\n\n{legend}", rich.spans)
    # Not `m.notice`, for which clients sound no notification.
    content = _content("m.text", rich.plain())
    content["sixgate.buttons"] = {emoji: button.command for emoji, button in buttons.items()}
    if rich.spans:
        content |= {"format": "org.matrix.custom.html", "formatted_body": html(rich)}
    return content


def edit(part: Part) -> Json:
    """Makes the message `part.replaces` show this part."""
    new = message(part)
    relation = {"rel_type": "m.replace", "event_id": part.replaces}
    fallback = _content("m.text", f"* {new['body'][:_EDIT_FALLBACK_CHARACTERS]}")
    return fallback | {"m.new_content": new, "m.relates_to": relation}


def answers(part: Part) -> Json:
    """The field by which a store that was restored from a backup can tell what has had its reply."""
    return {ANSWERS: list(part.answers)} if part.answers else {}


def attachment(file: File) -> Json:
    """A file's message, still without its address."""
    kind = file.media_type.partition("/")[0]
    content = _content(f"m.{kind}" if kind in ("image", "audio", "video") else "m.file", file.name)
    return content | {"filename": file.name, "info": {"mimetype": file.media_type, "size": len(file.data)}}


def placement(thread: str, reply_to: str = "") -> Json:
    """What puts a message in a thread, or shows which message it answers."""
    if not reply_to.startswith("$"):  # a plugin made that message, so no event has its id
        reply_to = ""
    reply_to = reply_to.partition(":edit-")[0]
    if thread:
        relation: Json = {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
        return {"m.relates_to": relation | {"m.in_reply_to": {"event_id": reply_to or thread}}}
    return {"m.relates_to": {"m.in_reply_to": {"event_id": reply_to}}} if reply_to else {}


def html(rich: RichText) -> str:
    """The styled text, in the HTML that Matrix allows."""
    pieces: list[str] = []
    inside: list[Span] = []
    done = 0
    block_edges = {edge for span in rich.spans if span.style in _BLOCKS for edge in (span.start, span.end)}

    def write_until(end: int) -> None:
        nonlocal done
        text = escape(rich.text[done:end], quote=False)
        if not any(span.style == "code_block" for span in inside):
            text = text.lstrip("\n") if done in block_edges else text  # a block brings its own margins
            text = text.rstrip("\n") if end in block_edges else text
            text = re.sub(r"\n( *)", lambda line: "<br>" + "&nbsp;" * len(line[1]), text)
        pieces.append(text)
        done = end

    def close_until(position: int) -> None:
        while inside and inside[-1].end <= position:
            write_until(inside[-1].end)
            pieces.append(_tags(inside.pop())[1])

    for span in rich.spans:
        close_until(span.start)
        write_until(span.start)
        pieces.append(_tags(span)[0])
        inside.append(span)
    close_until(len(rich.text))
    write_until(len(rich.text))
    return "".join(pieces)


def _tags(span: Span) -> tuple[str, str]:
    if span.style == "link":
        return f'<a href="{escape(span.url)}">', "</a>"
    if span.style == "code_block":
        language = f' class="language-{escape(span.language)}"' if span.language else ""
        return f"<pre><code{language}>", "</code></pre>"
    return f"<{_TAGS[span.style]}>", f"</{_TAGS[span.style]}>"


def _content(msgtype: str, body: str) -> Json:
    return {
        "msgtype": msgtype,
        "body": _EVERYONE.sub("@\u2060", body),  # older servers go by the body, whatever `m.mentions` says
        "m.mentions": {},
        "com.beeper.linkpreviews": [],  # asks for no previews of links, where clients heed it
        "sixgate.buttons": {},
    }
