"""The one request that each vendor's API is translated to, and its answer. No wire format is known here."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sixgate.gateway import ApiError, AssistantMessage, Image, JsonObject, OutputFormat, ToolCall, ToolResult, Usage

_MAX_IMAGE_BYTES = 5 * 2**20
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True, slots=True)
class SentFile:
    """A document that came with a user's message."""

    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class UserInput:
    """A user's message whose files are still to be read."""

    text: str
    images: tuple[Image, ...] = ()
    files: tuple[SentFile, ...] = ()


ClientMessage = UserInput | AssistantMessage | ToolResult


@dataclass(frozen=True, slots=True)
class ClientTool:
    """A tool that the caller runs itself."""

    name: str
    description: str = ""
    parameters: JsonObject | None = None
    strict: bool = False


@dataclass(frozen=True, slots=True)
class Sampling:
    """What the caller changes of the agent's `inference` settings. None leaves a setting as it is."""

    temperature: float | None = None
    top_p: float | None = None
    stop: tuple[str, ...] | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    reasoning_effort: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ClientRequest:
    """A conversation that the caller keeps, and how it is to be answered."""

    id: str
    """Becomes the turn's id."""
    target: str
    """An agent, workflow or team."""
    messages: Sequence[ClientMessage]
    system: str = ""
    tools: Sequence[ClientTool] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    required_tool: str = ""
    """The one of `tools` that must be called, whatever `tool_choice` says."""
    parallel_tool_calls: bool = True
    output: OutputFormat | None = None
    sampling: Sampling = field(default_factory=Sampling)
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class ClientAnswer:
    """All that a request came to."""

    text: str
    calls: tuple[ToolCall, ...]
    """To the caller's tools."""
    finish: str
    """`tool_calls` if there are any, else why the model ended, such as `stop`, `length` or `refusal`."""
    usage: Usage
    stop_sequence: str = ""
    """The one that ended the text, if the provider says so."""


def image_of(media_type: str, encoded: str) -> Image:
    """An image that was sent in base64. Raises `ApiError`."""
    if media_type not in _IMAGE_TYPES:
        raise ApiError(400, "An image must be a PNG, JPEG, GIF or WebP, in base64.")
    data = _decoded(encoded, "An image")
    if len(data) > _MAX_IMAGE_BYTES:
        raise ApiError(413, f"An image is larger than {_MAX_IMAGE_BYTES // 2**20} MB.")
    return Image(media_type, data)


def image_of_url(url: str) -> Image:
    """An image that was sent as a `data:` URL. Raises `ApiError`."""
    media_type, _, encoded = url.removeprefix("data:").partition(";base64,")
    return image_of(media_type, encoded)


def file_of(name: str, encoded: str, media_type: str = "") -> SentFile:
    """A file that was sent in base64, bare or as a `data:` URL. Raises `ApiError`."""
    if encoded.startswith("data:"):
        media_type, _, encoded = encoded.removeprefix("data:").partition(";base64,")
    if not encoded:
        raise ApiError(400, "A file must come with its contents, in base64.")
    return SentFile(name, media_type, _decoded(encoded, "A file"))


def _decoded(encoded: str, what: str) -> bytes:
    try:
        return base64.b64decode(encoded, validate=True)
    except ValueError:
        raise ApiError(400, f"{what} is not valid base64.") from None
