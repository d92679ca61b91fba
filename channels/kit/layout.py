"""A reply as the messages that a platform can show."""

import itertools
from collections.abc import Callable

from msgspec import structs

from sixgate.channels.kit.buttons import fitting_buttons
from sixgate.channels.kit.markdown import render
from sixgate.channels.kit.platform import Limits, Part, Upload
from sixgate.channels.kit.richtext import RichText
from sixgate.channels.kit.splitting import lines, split
from sixgate.gateway import Outgoing


def pieces(markdown: str, limits: Limits, without_styles: Callable[[RichText], str] = RichText.plain) -> list[RichText]:
    """Render Markdown, and cut it into messages."""
    whole = render(markdown)
    if not limits.max_spans:
        whole = RichText(without_styles(whole))
    return [
        piece
        for rich in ([whole] if limits.multiline else lines(whole))
        for piece in split(
            rich,
            max_units=limits.max_units,
            max_spans=limits.max_spans,
            max_bytes=limits.max_bytes,
            length_of=limits.length_of,
        )
    ]


def parts(reply: Outgoing, texts: list[RichText], limits: Limits, *, private: bool) -> list[Part | Upload]:
    """The first part takes the preview's place and, in a group, shows whom it answers. The last has the buttons.

    The files follow.
    """
    reply_to = reply.answers[-1] if reply.answers and not private else ""
    keys = (f"{reply.id}-{number}" if reply.id else "" for number in itertools.count())
    laid_out = [Part(texts[0], reply_to, reply.replaces, key=next(keys), answers=reply.answers)]
    laid_out += [Part(text, key=next(keys)) for text in texts[1:]]
    if reply.buttons and limits.button_bytes:
        buttons = fitting_buttons(reply, lambda command: len(command.encode()) <= limits.button_bytes)
        laid_out[-1] = structs.replace(laid_out[-1], buttons=buttons)
    return [*laid_out, *(Upload(file, next(keys)) for file in reply.files)]
