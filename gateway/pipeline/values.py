"""The values that pass from stage to stage."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from sixgate.gateway.config.settings import Inference
from sixgate.gateway.errors import ModelFault
from sixgate.gateway.history import AssistantMessage, Exchange, Message
from sixgate.gateway.messages import SessionKey
from sixgate.gateway.pipeline.models import Model, Usage
from sixgate.gateway.tools.tool import Tool


class Classification(Struct, frozen=True):
    task: str = "chat"
    difficulty: float = 0.5
    """From 0, trivial, to 1."""


class RouteQuery(Struct, frozen=True):
    wanted: str
    """The `model` that the agent has for this type of task."""
    fallbacks: Sequence[str]
    failed: Mapping[str, ModelFault | Literal["forbidden", "budget"]]
    """The models that have failed in this turn, or that the sender's rights or budget rule out."""


class Route(Struct, frozen=True):
    model: Model
    reason: str


class Room(Struct, frozen=True):
    """What an assembler has to fit a prompt into."""

    model: Model
    tokens: int
    """The window, less the tools and the reserve for the reply."""


class Prompt(Struct, frozen=True):
    system: str
    history: Sequence[Exchange]
    current: Sequence[Message]
    """The turn so far."""


class ModelRequest(Struct, frozen=True, kw_only=True):
    model: Model
    system: str = ""
    messages: Sequence[Message]
    """Well formed: nothing is blank, and every call has its result."""
    tools: Sequence[Tool] = ()
    may_call_tools: bool = True
    """False when the model must answer now. The tools are still listed, so that the prompt cache holds."""
    output_tokens: int
    inference: Inference = Inference()


Finish = Literal["stop", "length", "refusal"]


class Completion(Struct, frozen=True):
    message: AssistantMessage
    finish: Finish = "stop"
    usage: Usage | None = None
    """As the provider reported it."""


class Outcome(Struct, kw_only=True, omit_defaults=True):
    """How one model did in one turn."""

    turn: str
    session: SessionKey
    sender: str
    agent: str
    question: str
    classification: Classification
    model: str
    reason: str
    answer: str = ""
    finish: Finish = "stop"
    fault: ModelFault | None = None
    usage: Usage = Usage()
    cost: float = 0.0
    seconds: float = 0.0
    """Spent waiting for the model, not for tools."""
    rounds: int = 0
    tool_calls: int = 0
    tool_failures: int = 0


class Score(Struct, frozen=True):
    value: float
    """From 0, a failure, to 1."""
    reason: str = ""
