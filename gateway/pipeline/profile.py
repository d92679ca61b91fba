"""An agent with its stages built."""

from dataclasses import dataclass, field

import trio

from sixgate.gateway.config.settings import AgentSettings, ProviderSettings
from sixgate.gateway.pipeline.stages import Assembler, Classifier, ContextStrategy, Learner, Router, Scorer, Transport


@dataclass(frozen=True)
class Stages:
    """What serves one type of task. The transport is that of the model which the router picks."""

    model: str
    fallbacks: tuple[str, ...]
    router: Router
    assembler: Assembler
    scorer: Scorer
    learner: Learner


@dataclass
class Profile:
    """Its fields may be changed between turns."""

    name: str
    settings: AgentSettings
    prompt: str
    classifier: Classifier
    strategy: ContextStrategy
    usual: Stages
    by_task: dict[str, Stages]

    def stages(self, task: str) -> Stages:
        return self.by_task.get(task, self.usual)


@dataclass
class Provider:
    transport: Transport
    settings: ProviderSettings
    slots: trio.Semaphore = field(init=False)
    """First come, first served, which is fair because a session makes one call at a time."""

    def __post_init__(self) -> None:
        self.slots = trio.Semaphore(self.settings.max_concurrent)
