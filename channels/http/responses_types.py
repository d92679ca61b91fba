"""OpenAI's Responses API, as far as it is read and written here. A request's other fields are refused by name."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sixgate.gateway import Count

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class InputText(Struct, tag="input_text"):
    text: str


class OutputText(Struct, tag="output_text"):
    text: str
    annotations: list[Any] = []


class InputImage(Struct, tag="input_image"):
    image_url: Annotated[str, Meta(description="A data: URL")] | None = None
    file_id: None = None


class InputFile(Struct, tag="input_file"):
    file_data: Annotated[str, Meta(description="A data: URL, or base64")] = ""
    filename: str = ""
    file_id: None = None
    file_url: None = None


Content = str | list[InputText | OutputText | InputImage | InputFile]


class InputItem(Struct):
    """A message, a call or a call's result. They share a struct because a message may leave out its `type`."""

    type: Literal["message", "function_call", "function_call_output"] = "message"
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: Content = ""
    call_id: str = ""
    name: Name | None = None
    arguments: str = "{}"
    output: Content = ""


class FunctionTool(Struct, forbid_unknown_fields=True):
    type: Literal["function"]
    name: Name
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class NamedFunction(Struct):
    type: Literal["function"]
    name: Name


ToolChoice = Literal["auto", "none", "required"] | NamedFunction


class PlainFormat(Struct, tag="text"):
    pass


class ObjectFormat(Struct, tag="json_object"):
    pass


class SchemaFormat(Struct, tag="json_schema"):
    name: Name
    schema: dict[str, Any]
    description: str | None = None
    strict: bool | None = None


class TextOptions(Struct, forbid_unknown_fields=True):
    format: PlainFormat | ObjectFormat | SchemaFormat | None = None
    verbosity: Literal["low", "medium", "high"] | None = None  # a hint, ignored as it is in Chat Completions


class Reasoning(Struct, forbid_unknown_fields=True):
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    summary: None = None


class ResponseRequest(Struct, forbid_unknown_fields=True):
    model: str
    input: str | Annotated[list[InputItem], Meta(max_length=10_000)] = ""
    instructions: str | None = None
    stream: bool | None = None
    tools: Annotated[list[FunctionTool], Meta(max_length=128)] | None = None
    tool_choice: ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_output_tokens: Count | None = None
    reasoning: Reasoning | None = None
    metadata: Annotated[dict[str, str], Meta(max_length=16)] | None = None
    # Labels and hints, which change no answer.
    user: str | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    service_tier: Literal["auto", "default"] | None = None
    include: list[Literal["reasoning.encrypted_content"]] | None = None  # an answer has no reasoning items
    # Clients send these switched off, which is the only way that they can be had.
    store: bool | None = None
    background: bool | None = None
    previous_response_id: str | None = None
    conversation: str | dict[str, Any] | None = None


class OutputMessage(Struct, tag="message"):
    id: str
    status: str
    content: list[OutputText]
    role: str = "assistant"


class OutputCall(Struct, tag="function_call"):
    id: str
    status: str
    call_id: str
    name: str
    arguments: str


class InputDetails(Struct):
    cached_tokens: int
    cache_write_tokens: int


class OutputDetails(Struct):
    reasoning_tokens: int


class ResponseUsage(Struct):
    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_tokens_details: InputDetails
    output_tokens_details: OutputDetails


class Incomplete(Struct):
    reason: str


class ResponseError(Struct):
    code: str
    message: str


class Response(Struct):
    id: str
    created_at: int
    model: str
    tools: list[FunctionTool]
    tool_choice: ToolChoice
    parallel_tool_calls: bool
    metadata: dict[str, str]
    status: str = "in_progress"
    output: list[OutputMessage | OutputCall] = []
    usage: ResponseUsage | None = None
    incomplete_details: Incomplete | None = None
    error: ResponseError | None = None
    store: bool = False
    object: str = "response"
