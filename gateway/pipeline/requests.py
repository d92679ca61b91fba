"""The values that pass from stage to stage."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from sixgate.gateway.pipeline.tool import JsonObject, Tool
from sixgate.gateway.values.errors import ModelFault
from sixgate.gateway.values.history import AssistantMessage, Exchange, Message
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.outcomes import Finish
from sixgate.gateway.values.rights import Rights
from sixgate.gateway.values.settings import Inference

if TYPE_CHECKING:
    from sixgate.gateway.pipeline.parts import Decision
    from sixgate.gateway.pipeline.stages import Learner


class Needs(Struct, frozen=True):
    """What a turn requires of the model that serves it."""

    tools: bool = False
    vision: bool = False
    tokens: int = 0
    """The whole prompt, if nothing is trimmed."""


RuledOut = ModelFault | Literal["forbidden", "budget", "unhealthy"]


class RouteQuery(Struct, frozen=True):
    """All that a router is told when it is asked for a model."""

    wanted: str
    """The session's choice by /model if the sender may choose, else the agent's for this task; or "auto"."""
    fallbacks: Sequence[str]
    failed: Mapping[str, RuledOut]
    """The models that have failed in this turn, or that were proposed and ruled out."""
    needs: Needs
    learner: Learner
    quality: float | None = None
    """The dial, from 0 (cheapest) to 1 (best), when `sixgate router replay` turns it. Else the router's own holds."""


class Forecast(Struct, frozen=True):
    """What a learner expects of one model in one turn."""

    value: float
    """The likely score."""
    trust: float
    """From 0, which leaves the router with its own estimate, to 1, which replaces it."""
    bonus: float = 0.0
    """Added for this turn alone, to find out how the model does."""


class Route(Struct, frozen=True):
    """A router's choice of a model, with its reason."""

    model: Model
    reason: str
    candidates: Mapping[str, str] = {}
    """For /why: the models that were weighed, each with a few words."""


class Room(Struct, frozen=True):
    """What there is to fit into: for an assembler the prompt without its tools, for a strategy the conversation."""

    model: Model
    tokens: int
    """In the units of `estimate_tokens`."""


class Prompt(Struct, frozen=True):
    """What an assembler puts in front of the model."""

    system: str
    history: Sequence[Exchange]
    current: Sequence[Message]
    """The turn so far."""


class OutputFormat(Struct, frozen=True):
    """A demand that the answer be JSON: any object, or a value that fits `schema`."""

    schema: JsonObject | None = None
    name: str = "answer"
    description: str = ""
    strict: bool = False
    """Ask for OpenAI's strict mode, which guarantees the fit but takes only some schemas."""
    checked: bool = False
    """The prompt has the schema and the caller validates the answer, so a model that cannot be held to it may try."""


class ToolChoice(Struct, frozen=True):
    """A demand that the model call a tool: the one that is named, or else any."""

    name: str | None = None


class ModelRequest(Struct, frozen=True, kw_only=True):
    """One call to a model, in a form that belongs to no provider."""

    model: Model
    system: str = ""
    messages: Sequence[Message]
    """Well formed: nothing is blank, and every call has its result."""
    tools: Sequence[Tool] = ()
    may_call_tools: bool = True
    """False when the model must answer now. The tools are still listed, so that the prompt cache holds."""
    tool_choice: ToolChoice | None = None
    output_format: OutputFormat | None = None
    """A transport honours this and `tool_choice`, or raises a `ModelError` that names what it cannot do."""
    output_tokens: int
    inference: Inference = Inference()
    rights: Rights | None = None
    """The sender's, which also govern tools that the provider runs. A call beside the conversation gets no tools."""
    outside_text: bool = False
    """Outside text is in view. Nobody can be asked about a tool that the provider runs, so offer only its search."""
    provider_rulings: Mapping[str, Decision] = {}
    """The approvers' word on the provider's own tools, by name. Offer none that is to be asked about or denied.

    `allow` means that the operator lets it run even while outside text is in view.
    """


class Completion(Struct, frozen=True):
    """A model's whole reply to one request."""

    message: AssistantMessage
    finish: Finish = "stop"
    usage: Usage | None = None
    """As the provider reported it."""
    read_outside_text: bool = False
    """The provider ran a tool of its own, such as a web search, and showed the model the result."""
    reasoning_tokens: int = 0
    """When there is no `usage`: the most that the model may have written beside `message`."""
    stop_sequence: str = ""
    """The text that ended the reply, if the provider says that one did."""
