"""Building the workflows and teams that the config describes."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from sixgate.gateway import ConfigError, Host, Turn
from sixgate.gateway.text import suggestion
from sixgate.plugins.workflows.run import DaemonRun
from sixgate.plugins.workflows.settings import StepSettings, TeamSettings, WorkflowSettings
from sixgate.plugins.workflows.state import as_text
from sixgate.plugins.workflows.steps import Ask, If, Parallel, Repeat, Step, Transform, Workflow
from sixgate.plugins.workflows.teams import team


class Runnable:
    """A workflow as a `Delegate`: return one from `sixgate_delegates` to run a Python workflow in the daemon."""

    def __init__(self, workflow: Workflow, host: Host) -> None:
        self.name = workflow.name
        self.description = workflow.description
        self.chart = workflow.chart
        self._workflow, self._host = workflow, host

    async def run(self, turn: Turn, task: str) -> str:
        return as_text(await self._workflow.run_in(DaemonRun(self._host, turn), task)).strip() or "Done."


class Builder:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._workflows = host.section("workflows", dict[str, WorkflowSettings])
        self._teams = host.section("teams", dict[str, TeamSettings])
        self._calls = host.config.registry.named("sixgate_workflow_steps", host=host)
        self._built: dict[str, Workflow] = {}

    def all(self) -> list[Runnable]:
        return [Runnable(self._named(name, ()), self._host) for name in (*self._workflows, *self._teams)]

    def _named(self, name: str, callers: tuple[str, ...]) -> Workflow:
        if name in callers:
            raise ValueError(f"workflows call each other in a circle: {' → '.join((*callers, name))}")
        if name not in self._built:
            self._built[name] = self._team(name) if name in self._teams else self._workflow(name, (*callers, name))
        return self._built[name]

    def _team(self, name: str) -> Workflow:
        settings = self._teams[name]
        with _blamed(f"teams.{name}"):
            for member in (*settings.members, *filter(None, [settings.lead])):
                _known(member, self._host.agents, "agent")
            return team(name, **structs.asdict(settings))

    def _workflow(self, name: str, callers: tuple[str, ...]) -> Workflow:
        settings = self._workflows[_known(name, {*self._workflows, *self._teams}, "workflow")]
        with _blamed(key := f"workflows.{name}"):
            steps = self._steps(settings.steps, f"{key}.steps", callers)
            return Workflow(name, steps, description=settings.description, max_tokens=settings.max_tokens)

    def _steps(self, steps: Sequence[StepSettings], key: str, callers: tuple[str, ...]) -> list[Step]:
        return [self._step(step, f"{key}[{index}]", callers) for index, step in enumerate(steps)]

    def _step(self, step: StepSettings, key: str, callers: tuple[str, ...]) -> Step:
        def inner(name: str, steps: Sequence[StepSettings]) -> list[Step]:
            return self._steps(steps, f"{key}.{name}", callers)

        with _blamed(key):
            if step.agent:
                return Ask(_known(step.agent, self._host.agents, "agent"), step.prompt, name=step.name)
            if step.transform:
                return Transform(step.transform, name=step.name)
            if step.call:
                function = self._calls[_known(step.call, self._calls, "step")].value
                return Transform(function, name=step.name or step.call, repeatable=step.repeatable)
            if step.condition:
                return If(step.condition, inner("then", step.then), inner("else", step.otherwise), name=step.name)
            if step.parallel:
                return Parallel(inner("parallel", step.parallel), name=step.name or "parallel")
            if step.repeat:
                return Repeat(inner("repeat", step.repeat), step.rounds, step.until, name=step.name or "repeat")
            nested = copy.copy(self._named(step.workflow, callers))
            nested.name = step.name or nested.name
            return nested


def _known(name: str, known: Collection[str], what: str) -> str:
    if name not in known:
        raise ValueError(f"there is no {what} `{name}`; {suggestion(name, known)}")
    return name


@contextmanager
def _blamed(key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ConfigError(str(error), key=key) from None
