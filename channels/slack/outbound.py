"""Replies as rich text blocks. Slack takes their text literally, so nothing in it can mention anyone."""

import html
import re
from itertools import pairwise
from typing import Any

from sixgate.channels import kit
from sixgate.channels.slack.answered import mark
from sixgate.gateway import SessionKey

LIMITS = kit.Limits(
    max_units=3000,
    max_spans=80,
    button_bytes=2000,
    private_rates=(kit.Rate(1, 1),),
    group_rates=(kit.Rate(1, 1),),
    edit_rate=kit.Rate(50, 60),  # for the whole workspace
    # As Slack asks of agents.
    private_edit_every=3,
    group_edit_every=3,
)
_NOTIFICATION_BYTES = 4000  # chat.update refuses more, although its reference speaks of characters
_LABEL_CHARACTERS = 75
_STYLES: dict[kit.Style, str] = {"bold": "bold", "italic": "italic", "strikethrough": "strike", "code": "code"}
_BLOCKS: dict[kit.Style, str] = {"code_block": "rich_text_preformatted", "quote": "rich_text_quote"}


def message(session: SessionKey, part: kit.Part) -> dict[str, Any]:
    """For chat.update if the part replaces a message, and otherwise for chat.postMessage."""
    blocks: list[dict[str, Any]] = [{"type": "rich_text", "elements": _sections(part.rich), **mark(part.answers)}]
    if part.buttons:
        buttons = [
            {
                "type": "button",
                "action_id": str(n),
                "text": {"type": "plain_text", "text": each.label[:_LABEL_CHARACTERS]},
                "value": each.command,
            }
            for n, each in enumerate(part.buttons)
        ]
        blocks.append({"type": "actions", "elements": buttons})
    params = {"channel": session.chat, "text": _notification(part.rich), "blocks": blocks, "parse": "none"}
    if part.replaces:
        return params | {"ts": part.replaces}
    # Unfurling makes Slack fetch a URL that the model chose, which could carry the conversation out.
    return params | {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False} | thread(session)


def thread(session: SessionKey) -> dict[str, Any]:
    return {"thread_ts": session.thread} if session.thread else {}


def _notification(rich: kit.RichText) -> str:
    """The blocks hold the whole text, so this may be cut, though not within a character or an escape."""
    escaped = html.escape(rich.plain(), quote=False)
    return re.sub(r"&[a-z]*\Z", "", escaped.encode()[:_NOTIFICATION_BYTES].decode(errors="ignore"))


def _sections(rich: kit.RichText) -> list[dict[str, Any]]:
    """Spans nest and Slack's elements do not, so the text is cut wherever a span starts or ends."""
    sections: list[dict[str, Any]] = []
    edges = sorted({0, len(rich.text), *(edge for span in rich.spans for edge in (span.start, span.end))})
    for start, end in pairwise(edges):
        covering = [span for span in rich.spans if span.start <= start < span.end]
        kind = next((_BLOCKS[span.style] for span in reversed(covering) if span.style in _BLOCKS), "rich_text_section")
        element: dict[str, Any] = {"type": "text", "text": rich.text[start:end]}
        if style := {_STYLES[span.style]: True for span in covering if span.style in _STYLES}:
            element["style"] = style
        if url := next((span.url for span in covering if span.url), None):
            element |= {"type": "link", "url": url}
        if not sections or sections[-1]["type"] != kind:
            sections.append({"type": kind, "elements": []})
        sections[-1]["elements"].append(element)
    return sections
