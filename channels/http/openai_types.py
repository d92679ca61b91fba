"""OpenAI's Chat Completions, as far as it is read and written here. Other fields of a request are ignored."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sixgate.gateway import Count


class ImageUrl(Struct):
    url: Annotated[str, Meta(pattern=r"^data:image/(png|jpeg|gif|webp);base64,", description="A data: URL")]


class TextPart(Struct, tag="text"):
    text: str


class ImagePart(Struct, tag="image_url"):
    image_url: ImageUrl


class FunctionCall(Struct):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    arguments: str


class ChatCall(Struct, kw_only=True):
    index: int = 0
    id: Annotated[str, Meta(min_length=1)]
    type: Literal["function"] = "function"
    function: FunctionCall


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart | ImagePart] | None = None
    tool_calls: list[ChatCall] | None = None
    tool_call_id: str = ""

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if isinstance(part, TextPart))
        return self.content or ""


class Function(Struct):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str | None = None
    parameters: dict[str, Any] | None = None


class ChatTool(Struct):
    type: Literal["function"]
    function: Function


class StreamOptions(Struct):
    include_usage: bool = False


class ResponseFormat(Struct):
    type: Literal["text"]


class ChatRequest(Struct):
    model: str
    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=10_000)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    tools: Annotated[list[ChatTool], Meta(max_length=128)] | None = None
    tool_choice: Literal["auto", "none"] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    stop: str | Annotated[list[str], Meta(max_length=4)] | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    # Named so that asking for what cannot be had is an error.
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None


class ChatUsage(Struct):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Said(Struct, omit_defaults=True):
    role: Literal["assistant"]
    content: str | None
    tool_calls: list[ChatCall] | None = None


class Choice(Struct):
    message: Said
    finish_reason: str
    index: int = 0


class ChatCompletion(Struct):
    id: str
    created: int
    model: str
    choices: list[Choice]
    usage: ChatUsage
    object: str = "chat.completion"


class ModelEntry(Struct):
    id: str
    description: str
    object: str = "model"
    created: int = 0
    owned_by: str = "sixgate"


class ModelList(Struct):
    data: list[ModelEntry]
    object: str = "list"
