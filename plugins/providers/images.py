"""Decides which images a request carries. One that a provider refuses would fail every later turn as well."""

import base64
import io
import re
from collections.abc import Sequence

from msgspec import Raw, structs
lazy import imagesize  # type: ignore[import-untyped]

from sixgate.gateway import Image, Message, UserMessage

MAX_IMAGE_BYTES = 3_750_000  # 5 MB as base64
MAX_TOTAL_BYTES = 14_000_000  # leaves room for text in a request of 20 MB
MAX_PIXELS_A_SIDE = 8000  # Anthropic's limit
MAX_PIXELS = 30_000_000  # OpenAI's is 30,000 patches of 32 by 32

_FORMAT = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)


def with_fitting_images(messages: Sequence[Message], limit: int, formats: Sequence[str]) -> list[Message]:
    """Keep the newest images, up to `limit` of them, and say in its message's text what became of each other one."""
    fitted = list(messages)
    count = size = 0
    for position in reversed(range(len(fitted))):
        message = fitted[position]
        if not (isinstance(message, UserMessage) and message.images):
            continue
        kept, notes = [], []
        for image in reversed(message.images):
            checked = _checked(image, formats) if limit else "this model cannot see images"
            if isinstance(checked, Image) and (count == limit or size + len(image.data) > MAX_TOTAL_BYTES):
                checked = "only the latest images are shown"
            if isinstance(checked, Image):
                kept.append(checked)
                count, size = count + 1, size + len(image.data)
            else:
                notes.append(f"[An image is left out here: {checked}.]")
        text = "\n".join(filter(None, (message.text, *reversed(notes))))
        fitted[position] = structs.replace(message, text=text, images=tuple(reversed(kept)))
    return fitted


def _checked(image: Image, formats: Sequence[str]) -> Image | str:
    """The image under its true media type (a wrong one is refused), or why it cannot be sent."""
    known = _FORMAT.match(image.data)
    if not known or known.lastgroup not in formats:
        return f"its format is none of {', '.join(formats)}"
    width, height = imagesize.get(io.BytesIO(image.data))
    if len(image.data) > MAX_IMAGE_BYTES or max(width, height) > MAX_PIXELS_A_SIDE or width * height > MAX_PIXELS:
        return "it is too large"
    return Image(f"image/{known.lastgroup}", image.data) if min(width, height) > 0 else "it is damaged"


def data_url(image: Image) -> Raw:
    """As a JSON string, since none of it needs escaping and each copy of a large image holds up the event loop."""
    return Raw(b"".join([b'"data:', image.media_type.encode(), b";base64,", base64.b64encode(image.data), b'"']))
