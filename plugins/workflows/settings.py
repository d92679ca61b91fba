"""`[workflows.NAME]` and `[teams.NAME]`."""

from math import inf
from typing import Annotated, Literal

from msgspec import Meta

from sixgate.gateway import Amount, Settings

Mode = Literal["parallel", "round_robin", "moderated", "hierarchical", "debate", "checklist", "pool"]
Rounds = Annotated[int, Meta(gt=0, le=100)]
_KINDS = ("agent", "transform", "call", "condition", "parallel", "repeat", "workflow")
_BELONGS_TO = {"prompt": "agent", "then": "condition", "otherwise": "condition", "until": "repeat"}


class StepSettings(Settings, frozen=True, rename={"condition": "if", "otherwise": "else"}):
    name: str = ""
    agent: str = ""
    prompt: str = ""
    transform: str = ""
    call: str = ""
    repeatable: bool = False
    condition: str = ""
    then: tuple[StepSettings, ...] = ()
    otherwise: tuple[StepSettings, ...] = ()
    parallel: tuple[StepSettings, ...] = ()
    repeat: tuple[StepSettings, ...] = ()
    rounds: Rounds = 3
    until: str = ""
    workflow: str = ""

    def __post_init__(self) -> None:
        if sum(bool(getattr(self, kind)) for kind in _KINDS) != 1:
            raise ValueError(
                "a step has one of `agent`, `transform`, `call`, `if`, `parallel`, `repeat` and `workflow`"
            )
        if any(getattr(self, name) and not getattr(self, kind) for name, kind in _BELONGS_TO.items()):
            raise ValueError("`prompt` goes with `agent`, `then` and `else` with `if`, and `until` with `repeat`")
        if self.repeatable and not self.call:
            raise ValueError("`repeatable` goes with `call`")


class WorkflowSettings(Settings, frozen=True):
    steps: tuple[StepSettings, ...]
    description: str = ""
    max_tokens: Amount = inf


class TeamSettings(Settings, frozen=True):
    mode: Mode
    members: tuple[str, ...]
    lead: str | None = None
    items: tuple[str, ...] = ()
    rounds: Rounds = 3
    agreement: Annotated[float, Meta(ge=0, le=1)] = 0.75
    max_tokens: Amount = 200_000
    description: str = ""
