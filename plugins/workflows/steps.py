"""The kinds of step."""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from math import inf
from typing import Any

import trio

from sixgate.gateway import CUT_OFF, Agent, Event, Events, OutputType, Refused, SixgateError, notice_of
from sixgate.gateway.concurrency import first_error
from sixgate.plugins.workflows.chart import Chart, Ends
from sixgate.plugins.workflows.run import Checkpoint, OutOfTokens, Place, Run
from sixgate.plugins.workflows.state import RESERVED, Formula, State, StepFailed, as_text, compiled


class Step(ABC):
    def __init__(self, name: str) -> None:
        if name in RESERVED:
            raise ValueError(f"`{name}` is taken by the state; give the step another name")
        self.name = name

    @abstractmethod
    async def output(self, state: State, place: Place) -> Any: ...

    def draw(self, chart: Chart, ends: Ends) -> Ends:
        return [(chart.node(self.name, ends), "")]

    async def perform(self, state: State, place: Place) -> None:
        run = place.run
        component = f"{place.workflow}:step:{next(run.steps)}"
        with run.events.span("workflow_step", component, run.session, run.turn_id, name=self.name):
            try:
                state["last"] = state[self.name] = await self.output(state, place)
            except StepFailed, OutOfTokens:
                raise
            except Exception as error:
                reason = notice_of(error) if isinstance(error, SixgateError) else f"{type(error).__name__}: {error}"
                raise StepFailed(self.name, reason) from error


async def in_order(steps: Sequence[Step], state: State, place: Place) -> Any:
    for number, step in enumerate(steps):
        await step.perform(state, place.within(number))
    return state["last"]


def draw_in_order(steps: Sequence[Step], chart: Chart, ends: Ends) -> Ends:
    for step in steps:
        ends = step.draw(chart, ends)
    return ends


class Ask(Step):
    """An agent answers a prompt, which is by default the last output. With `whole`, a cut-off answer fails the step.

    With an `output_type`, the step's output is a value of that type.
    """

    def __init__(
        self,
        agent: str | Agent,
        prompt: Formula | None = None,
        *,
        name: str = "",
        whole: bool = False,
        output_type: type | None = None,
    ) -> None:
        if not isinstance(agent, str | Agent):
            raise TypeError("a step takes a name or a trio `Agent`; of one from `aio` or `blocking`, give `agent.core`")
        self._output_type = output_type
        self._whole = whole
        self.speaker = agent if isinstance(agent, str) else agent.id
        super().__init__(name or self.speaker)
        self._agent, self._prompt = agent, compiled(prompt or operator.itemgetter("last"))

    async def output(self, state: State, place: Place) -> Any:
        async def work() -> Checkpoint:
            if place.run.tokens >= place.token_limit:
                raise OutOfTokens(f"`{place.workflow}` has used its `max_tokens`, before the step `{self.name}`.")
            return await place.run.ask(self._agent, as_text(await self._prompt(state)), place.path, self._output_type)

        text = await place.run.once(place.path, work)
        if self._whole and text.endswith(CUT_OFF):
            raise Refused(f"the answer of `{self.speaker}` was cut off; raise its `output_tokens`")
        state["transcript"] = [*state["transcript"], f"{self.speaker}: {text}"]
        return OutputType(self._output_type).parse(text) if self._output_type else text


class Transform(Step):
    """Fills in a template, or calls a function of the state.

    A function may have side effects, so if a restart interrupts it, the step fails. Set `repeatable` to have it
    called again instead.
    """

    def __init__(self, formula: Formula, *, name: str = "", repeatable: bool = False) -> None:
        super().__init__(name or getattr(formula, "__name__", "transform"))
        self._formula = compiled(formula)
        self._repeatable = repeatable or isinstance(formula, str)

    async def output(self, state: State, place: Place) -> Any:
        async def work() -> Checkpoint:
            if not self._repeatable:
                await place.run.begin_side_effect(place.path)
            return Checkpoint(await self._formula(state))

        return await place.run.once(place.path, work)


async def _decided(condition: Callable[[State], Awaitable[Any]], state: State, place: Place) -> Any:
    """Checkpointed, so that a resumed run goes the same way."""

    async def work() -> Checkpoint:
        return Checkpoint(bool(await condition(state)))

    return await place.run.once(f"{place.path}?", work)


class If(Step):
    def __init__(
        self, condition: Formula, then: Sequence[Step], otherwise: Sequence[Step] = (), *, name: str = ""
    ) -> None:
        super().__init__(name or (condition if isinstance(condition, str) and condition not in RESERVED else "if"))
        self._condition, self._branches = compiled(condition, expression=True), {"yes": then, "no": otherwise}

    async def output(self, state: State, place: Place) -> Any:
        branch = "yes" if await _decided(self._condition, state, place) else "no"
        return await in_order(self._branches[branch], state, place.within(branch))

    def draw(self, chart: Chart, ends: Ends) -> Ends:
        node = chart.node(self.name, ends, "choice")
        return [end for label, steps in self._branches.items() for end in draw_in_order(steps, chart, [(node, label)])]


class Parallel(Step):
    """Its output is the steps' outputs, each under its name. One that fails cancels the others."""

    def __init__(self, steps: Sequence[Step], *, name: str = "parallel") -> None:
        super().__init__(name)
        self._steps = steps

    async def output(self, state: State, place: Place) -> Any:
        before, copies = dict(state), [dict(state) for _ in self._steps]
        try:
            async with trio.open_nursery() as nursery:
                for number, (step, own) in enumerate(zip(self._steps, copies, strict=True)):
                    nursery.start_soon(step.perform, own, place.within(number))
        except ExceptionGroup as group:
            raise (error := first_error(group)) from error.__cause__
        for own in copies:
            state |= {name: value for name, value in own.items() if value is not before.get(name, own)}
        state["transcript"] = [
            *before["transcript"],
            *(s for own in copies for s in own["transcript"][len(before["transcript"]) :]),
        ]
        return "\n\n".join(
            f"{step.name}: {as_text(own['last'])}" for step, own in zip(self._steps, copies, strict=True)
        )

    def draw(self, chart: Chart, ends: Ends) -> Ends:
        fork = [(chart.node(self.name, ends, "fork"), "")]
        return [end for step in self._steps for end in step.draw(chart, fork)]


class Repeat(Step):
    """Up to `rounds` times, counted in `round`. Out of tokens, it ends with the last whole round's output."""

    def __init__(
        self, steps: Sequence[Step], rounds: int, until: Formula | None = None, *, name: str = "repeat"
    ) -> None:
        super().__init__(name)
        self._steps, self._rounds, self._until = steps, rounds, until and compiled(until, expression=True)

    async def output(self, state: State, place: Place) -> Any:
        output = state["last"]
        for round in range(1, self._rounds + 1):
            state["round"], here = round, place.within(round)
            try:
                output = await in_order(self._steps, state, here)
            except OutOfTokens:
                if round == 1:
                    raise
                break
            if self._until and await _decided(self._until, state, here):
                break
        return output

    def draw(self, chart: Chart, ends: Ends) -> Ends:
        node = chart.node(f"{self.name}, up to {self._rounds} rounds", ends, "choice")
        chart.join(draw_in_order(self._steps, chart, [(node, "again")]), node)
        return [(node, "done")]


class Workflow(Step):
    """As a step of another, it starts from that one's last output, with a state of its own."""

    def __init__(self, name: str, steps: Sequence[Step], *, description: str = "", max_tokens: float = inf) -> None:
        if not re.fullmatch(r"[\w.-]{1,64}", name):
            raise ValueError("a workflow's name is up to 64 letters, digits, `_`, `-` and `.`")
        super().__init__(name)
        self._title = name  # as a step it may be given another name
        self.description, self._steps, self._max_tokens = description, steps, max_tokens

    async def run(self, input: Any, *, on_event: Callable[[Event], object] | None = None) -> Any:
        """The last step's output. Raises `StepFailed`. `on_event` also gets the events of the agents."""
        events = Events()
        with events.calling(on_event) if on_event else nullcontext():
            return await self.run_in(Run(events, on_event), input)

    async def run_in(self, run: Run, input: Any) -> Any:
        return await self.output({"last": input}, Place(run, self.name, self.name, inf))

    async def output(self, state: State, place: Place) -> Any:
        run = place.run
        inner = Place(run, self._title, place.path, min(place.token_limit, run.tokens + self._max_tokens))
        with run.events.span("workflow", self._title, run.session, run.turn_id):
            return await in_order(self._steps, {"input": state["last"], "last": state["last"], "transcript": []}, inner)

    def mermaid(self) -> str:
        """Its flowchart, as Mermaid source."""
        return self.chart().mermaid()

    def chart(self) -> Chart:
        """Its flowchart, as nodes and arrows."""
        chart = Chart()
        chart.node("end", draw_in_order(self._steps, chart, [(chart.node(self.name, [], "terminal"), "")]), "terminal")
        return chart

    def draw(self, chart: Chart, ends: Ends) -> Ends:
        return [(chart.node(self.name, ends, "workflow"), "")]
