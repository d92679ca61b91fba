"""Anthropic's Messages API, as far as it is read and written here. A request's other fields are refused by name."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sixgate.channels.http.responses_types import Name
from sixgate.gateway import Count

Id = Annotated[str, Meta(min_length=1)]


class TextBlock(Struct, tag="text"):
    text: str


class ImageSource(Struct):
    type: Literal["base64"]
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str


class ImageBlock(Struct, tag="image"):
    source: ImageSource


class DocumentSource(Struct):
    type: Literal["base64", "text"]
    media_type: str
    data: str


class Citations(Struct):
    enabled: bool = False


class DocumentBlock(Struct, tag="document"):
    source: DocumentSource
    title: str | None = None
    context: str | None = None
    citations: Citations | None = None


class ToolUseBlock(Struct, tag="tool_use"):
    id: Id
    name: Name
    input: dict[str, Any]


class ToolResultBlock(Struct, tag="tool_result"):
    tool_use_id: Id
    content: str | list[TextBlock] = ""
    is_error: bool = False


Block = TextBlock | ImageBlock | DocumentBlock | ToolUseBlock | ToolResultBlock


class InputMessage(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[Block]


class CustomTool(Struct, forbid_unknown_fields=True):
    name: Name
    input_schema: dict[str, Any]
    type: Literal["custom"] | None = None
    description: str | None = None
    strict: bool | None = None
    # Hints, which change no answer.
    cache_control: dict[str, Any] | None = None
    eager_input_streaming: bool | None = None


class ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: Name | None = None
    disable_parallel_tool_use: bool = False


class OutputFormat(Struct):
    type: Literal["json_schema"]
    schema: dict[str, Any]


class OutputConfig(Struct, forbid_unknown_fields=True):
    format: OutputFormat | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Thinking(Struct):
    type: Literal["disabled"]


class Metadata(Struct):
    user_id: str | None = None


class MessageRequest(Struct, forbid_unknown_fields=True):
    model: str
    messages: Annotated[list[InputMessage], Meta(min_length=1, max_length=10_000)]
    max_tokens: Count | None = None
    system: str | list[TextBlock] | None = None
    stream: bool | None = None
    tools: Annotated[list[CustomTool], Meta(max_length=128)] | None = None
    tool_choice: ToolChoice | None = None
    output_config: OutputConfig | None = None
    temperature: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    stop_sequences: Annotated[list[str], Meta(max_length=4)] | None = None
    thinking: Thinking | None = None
    # Labels and hints, which change no answer.
    metadata: Metadata | None = None
    cache_control: dict[str, Any] | None = None
    service_tier: Literal["auto", "standard_only"] | None = None


class MessageUsage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class Answer(Struct, tag="message"):
    id: str
    model: str
    content: list[TextBlock | ToolUseBlock]
    usage: MessageUsage
    stop_reason: str | None = None
    stop_sequence: str | None = None
    role: str = "assistant"


class TokenCount(Struct):
    input_tokens: int
