"""Running the calls that a model makes. Whatever goes wrong becomes a result that it can read."""

import dataclasses
import logging
import time
from contextlib import closing

import msgspec
import trio
from msgspec import Struct, structs

from sixgate.gateway.access.injection import highest_risk
from sixgate.gateway.pipeline.requests import Completion
from sixgate.gateway.pipeline.steering import Steering
from sixgate.gateway.pipeline.tool import JsonObject, Tool, ToolError, ToolOutput
from sixgate.gateway.pipeline.toolbox import may_use
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.audit import Action, AuditEntry
from sixgate.gateway.store.turns import LeaseLost
from sixgate.gateway.turn.approval import Clearance, authorize
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.loop_guard import LoopGuard
from sixgate.gateway.turn.reporting import CallEvents
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.history import (
    INTERRUPTED,
    Image,
    Provenance,
    ToolCall,
    ToolResult,
    UserMessage,
    least_trusted,
)
from sixgate.gateway.values.text import clip, valid_unicode

log = logging.getLogger(__name__)

MAX_CALLS_PER_ROUND = 32
_ERROR_CHARACTERS = 4000
_UNAVAILABLE = "The tool {} is not available to this user here."
_STEERED = "Not run: the user wrote again before this call began. Make it again only if it is still wanted."

_decode_arguments = msgspec.json.Decoder(JsonObject).decode


class Step(Struct, frozen=True):
    """A tool call's entry in the journal."""

    result: ToolResult | None = None
    """None while a call with side effects is running."""
    wrote: bool = False
    images: tuple[Image, ...] = ()
    steered: bool = False
    """It was not run, because the sender had written again."""


class ToolRunner:
    """Checks and runs the tool calls of one turn."""

    def __init__(self, engine: Engine, turn: Turn) -> None:
        self.loops = LoopGuard(turn.agent.settings.loops)
        self.was_steered = False
        """Whether a call has given way to a message of the sender's."""
        self._engine, self._turn = engine, turn

    async def run_round(self, completion: Completion, path: str) -> None:
        """Run a reply's calls side by side, and add the reply and their results to the turn."""
        turn, calls = self._turn, completion.message.calls
        await turn.refresh_rights()
        parsed = [_arguments(call) for call in calls]
        if completion.finish == "length":  # cut-off arguments can happen to be valid JSON
            parsed[-1] = None
        # Providers refuse a history that holds invalid JSON.
        stored = tuple(
            call if arguments else structs.replace(call, arguments="{}")
            for call, arguments in zip(calls, parsed, strict=True)
        )
        turn.messages.append(structs.replace(completion.message, calls=stored))
        steps: dict[int, Step] = {}

        async def run(index: int) -> None:
            steps[index] = await self._step(calls[index], parsed[index], f"{path}.{index}", index, turn.steering)

        try:
            if len(calls) == 1:
                await run(0)
            else:
                async with trio.open_nursery() as nursery:
                    for index in range(len(calls)):
                        nursery.start_soon(run, index)
        finally:  # after /stop too, so that history knows which calls finished
            for index in sorted(steps):
                turn.messages.append(self._noted(calls[index], parsed[index], steps[index]))
                self._note_outside_text(calls[index], steps[index])  # not sooner: all calls were chosen before any ran
        # Not every provider takes an image in a tool result, and all take one from the user.
        if images := tuple(image for index in sorted(steps) for image in steps[index].images):
            turn.messages.append(UserMessage("", "[The images in the tool results above]", images))

    async def run_call(self, call: ToolCall, path: str) -> ToolResult:
        """Run a call that no model made."""
        step = await self._step(call, _arguments(call), path, 0, None)
        self._note_outside_text(call, step)
        return _result_of(call, step)

    def _note_outside_text(self, call: ToolCall, step: Step) -> None:
        if step.result and step.result.provenance != "trusted":
            self._turn.outside.add(f"a result of {call.name}")

    def _noted(self, call: ToolCall, arguments: JsonObject | None, step: Step) -> ToolResult:
        turn, result = self._turn, _result_of(call, step)
        if step.steered:  # neither the model's failure nor a loop
            self.was_steered = True
            return result
        if turn.outcome:
            turn.outcome.tool_calls += 1
            turn.outcome.tool_failures += result.failed
        if warning := self.loops.warning(call.name, arguments or call.arguments, result.text, wrote=step.wrote):
            detail: dict[str, object] = {"tool": call.name, "message": warning}
            self._engine.events.emit(
                "system", "progress", "system:loop_prevention", detail, turn.origin.session, turn.id
            )
            return structs.replace(result, text=warning, provenance=turn.provenance)
        return result

    async def _step(
        self, call: ToolCall, arguments: JsonObject | None, path: str, index: int, steering: Steering | None
    ) -> Step:
        journal = self._turn.journal
        if step := journal.recall(path, Step):
            return step
        if step := await self._give_way(call, path, steering):
            return step
        try:
            tool, arguments = self._checked(call, arguments, index)
        except ToolError as refusal:
            return await self._refused(call, refusal, path, steering)
        with closing(CallEvents(self._engine, self._turn, tool, arguments, path)) as events:
            try:
                clearance = await authorize(self._engine, self._turn, tool, arguments, path, events.waiting)
                await self._turn.refresh_rights()  # an approval can take minutes
                self._require_right(tool)
            except ToolError as refusal:
                return await self._refused(call, refusal, path, steering)
            if step := await self._give_way(call, path, steering):
                return step
            self._audit("called", tool.name, call.arguments)
            with self._turn.work.doing(path), self._turn.draft.running(tool.name):
                if tool.side_effects:
                    await journal.record(path, Step(), sync=True)
                step = await self._invoke(tool, call, arguments, path, clearance, events)
                if tool.side_effects:
                    await journal.record(path, step)
                else:
                    journal.note(path, step)
        return step

    async def _refused(self, call: ToolCall, refusal: ToolError, path: str, steering: Steering | None) -> Step:
        if step := await self._give_way(call, path, steering):  # a message withdraws an open question
            return step
        self._audit("refused", call.name, f"{refusal} {call.arguments}")
        step = Step(ToolResult(call.id, str(refusal), failed=True, provenance=self._turn.provenance))
        self._turn.journal.note(path, step)
        return step

    async def _give_way(self, call: ToolCall, path: str, steering: Steering | None) -> Step | None:
        """The step of a call that is not run because its sender has written again, if they have."""
        if steering is None or not await steering.is_waiting():
            return None
        step = Step(ToolResult(call.id, _STEERED, failed=True), steered=True)
        self._turn.journal.note(path, step)
        return step

    def _audit(self, action: Action, tool: str, detail: str) -> None:
        engine, origin = self._engine, self._turn.origin
        entry = AuditEntry(
            int(engine.now()), origin.sender, str(origin.session), action, tool[:64], engine.redact(detail)
        )
        self._turn.journal.audit(entry)

    def _checked(self, call: ToolCall, arguments: JsonObject | None, index: int) -> tuple[Tool, JsonObject]:
        if index >= MAX_CALLS_PER_ROUND:
            raise ToolError(f"Not run: at most {MAX_CALLS_PER_ROUND} calls can be made at once.")
        tool = self._turn.agent.tools.all().get(call.name)
        if tool is None:
            raise ToolError(_UNAVAILABLE.format(call.name))
        self._require_right(tool)
        if arguments is None:
            raise ToolError("Not run: the arguments were cut off or are not a JSON object. Send the call again, whole.")
        if tool.stands_for:
            tool, arguments = tool.stands_for(arguments)
            self._require_right(tool)
        return tool, arguments

    def _require_right(self, tool: Tool) -> None:
        if not may_use(self._turn, tool):
            raise ToolError(_UNAVAILABLE.format(tool.name))

    async def _invoke(
        self, tool: Tool, call: ToolCall, arguments: JsonObject, path: str, clearance: Clearance, events: CallEvents
    ) -> Step:
        turn = self._turn
        as_tool_sees_it = dataclasses.replace(turn, path=path, confirmed=clearance == "confirmed")
        started, failed = time.perf_counter(), True
        try:
            with events.running() as span:
                with trio.move_on_after(tool.seconds) as deadline:
                    returned = await tool.run(arguments, as_tool_sees_it)
                if deadline.cancelled_caught:
                    raise ToolError(f"The tool was stopped after {tool.seconds:g} seconds, unfinished.")
                output = returned if isinstance(returned, ToolOutput) else ToolOutput(returned)
                for image in output.images:
                    await self._engine.allowance.hold_for_turn(turn.id, turn.origin.sender, turn.rights, image.data)
                span.content = events.with_result(output.text)
            text, failed = valid_unicode(output.text), False
        except LeaseLost:
            raise
        except Exception as error:
            output = _failure(tool, error)
            text = valid_unicode(output.text)
        turn.traced("tool", tool.name, started)
        text = clip(self._engine.redact(text), _ERROR_CHARACTERS if failed else tool.max_output)
        result = ToolResult(call.id, text, failed, await self._provenance(tool, output, text, clearance))
        return Step(result, wrote=tool.side_effects and not failed, images=output.images)

    async def _provenance(self, tool: Tool, output: ToolOutput, text: str, clearance: Clearance) -> Provenance:
        if clearance == "standing":  # nobody saw the arguments, and the result may be made of them
            return "tainted"
        provenance = output.provenance or ("outside" if tool.reaches_out else self._turn.provenance)
        with trio.CancelScope(shield=True):  # the call has finished, and a stop must not lose its result
            risk = await highest_risk(self._engine.scanners, text)
        if risk > self._engine.safety.injection_threshold:
            log.warning("%s: a result of %s looks like a prompt injection", self._turn.origin.session, tool.name)
            return least_trusted(provenance, "outside")
        return provenance


def _failure(tool: Tool, error: Exception) -> ToolOutput:
    """An error from elsewhere may hold both a third party's words and the model's own."""
    provenance: Provenance | None = "tainted" if tool.reaches_out else None
    if isinstance(error, SixgateError):
        return ToolOutput(str(error), provenance=provenance)
    log.error("the tool %s failed", tool.name, exc_info=error)
    return ToolOutput(f"The tool failed: {type(error).__name__}: {error}", provenance=provenance)


def _arguments(call: ToolCall) -> JsonObject | None:
    try:
        return _decode_arguments(call.arguments.strip() or "{}")
    except msgspec.MsgspecError, ValueError, RecursionError:
        return None


def _result_of(call: ToolCall, step: Step) -> ToolResult:
    return step.result or ToolResult(call.id, INTERRUPTED, failed=True)
