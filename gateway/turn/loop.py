"""The turn loop: ask the model, run the tools that it wants, and repeat until it answers."""

import dataclasses
import itertools
import logging
import time
from functools import partial

from msgspec import structs

from sixgate.gateway.access.injection import highest_risk
from sixgate.gateway.pipeline.output import OUTPUT_RETRIES, InvalidOutput, OutputType
from sixgate.gateway.pipeline.parts import Delegate
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.pipeline.requests import Completion
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.ask import Asker
from sixgate.gateway.turn.context import gather_context
from sixgate.gateway.turn.echoes import without_echoes
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine, named
from sixgate.gateway.turn.tool_calls import ToolRunner
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.history import AssistantMessage, UserMessage, has_outside_text
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.outcomes import Classification
from sixgate.gateway.values.timing import within

log = logging.getLogger(__name__)

MAX_DELEGATION_DEPTH = 3
CUT_OFF = notice("*(This reply reached the length limit.)*")
"""Ends an answer that the model could not finish."""
NO_ANSWER = notice("I used up my tool calls without reaching an answer. Tell me to go on, or ask for less at once.")
_OUTSIDE_STEP = "outside"


async def begin(engine: Engine, turn: Turn) -> None:
    """Find out whether a turn starts with outside text in view. A delegate goes by what its caller found."""
    outside, message = turn.outside, turn.origin
    outside.begin(message, turn.conversation)
    outside.follow(turn.messages)
    turn.draft.guard_links(outside)
    if has_outside_text(turn.resumed_with):
        outside.add("a result of the caller's tool")
    if source := turn.journal.recall(_OUTSIDE_STEP, str):
        outside.add(source)
    await mark_outside_text(engine, turn)


async def mark_outside_text(engine: Engine, turn: Turn) -> None:
    """Note whatever in a turn's message its sender may not have written."""
    outside, message = turn.outside, turn.origin
    if message.provenance != "trusted":
        outside.add("a message that someone else may have written")
    if turn.images:
        outside.add("an image")
    scanned = turn.rights.injection == "outside" and not outside.in_view
    text = f"{message.system}\n{message.text}"
    if scanned and await highest_risk(engine.scanners, text) > engine.safety.injection_threshold:
        log.warning("%s: a message from %s looks like a prompt injection", message.session, message.sender)
        outside.add("a message that reads like a prompt injection")


async def run_turn(engine: Engine, turn: Turn) -> str:
    """Answer a turn, or raise `Refused` or `ModelError`. `turn.worth_keeping` then gives what belongs in history."""
    agent = turn.agent.settings
    if not turn.rights.agents.permits(turn.agent.name):
        raise Refused(notice(t"You may not use the agent `{turn.agent.name}`."))
    turn.rights = turn.rights.narrowed(tools=agent.tools, hosts=agent.hosts, memory=agent.memory)
    with engine.events.span("agent", turn.agent.name, turn.origin.session, turn.id) as span:
        if not turn.callers:
            span.detail["trace"] = turn.trace
        await _prepare(engine, turn)
        tools = ToolRunner(engine, turn)
        if handed_over := await _hand_over(engine, turn, tools):
            turn.messages.append(AssistantMessage(turn.draft.fit_to_show(handed_over)))
            turn.draft.settle(handed_over)
        else:
            await _converse(engine, turn, tools)
        return turn.draft.text


async def _converse(engine: Engine, turn: Turn, tools: ToolRunner) -> None:
    theirs = {tool.name for tool in turn.callers_tools}
    ours = [tool for tool in turn.agent.tools.usable(turn) if tool.name not in theirs]
    offered = [*ours, *turn.callers_tools]
    model = Asker(engine, turn, offered)
    retries = OUTPUT_RETRIES
    for round in itertools.count():
        path = f"{turn.path}{round}"
        must_answer = round >= turn.agent.settings.max_rounds or tools.loops.stuck
        if turn.callers and tools.was_steered:  # a delegate reports back, since the correction is for its caller
            must_answer = True
        if round == turn.agent.settings.max_rounds:
            engine.events.emit(
                "system", "progress", "system:round_cap", {"rounds": round}, turn.origin.session, turn.id
            )
        if round:
            turn.tool_choice = None
            if turn.output_format:  # anything ahead of the JSON would spoil it
                turn.draft.clear()
            await turn.refresh_rights()
        recalled = turn.journal.recall(path, Completion)
        if correction := await _correction(turn, path, replaying=recalled is not None):
            turn.messages.append(correction)
            if correction.images:  # the model so far may be unable to see them
                model = Asker(engine, turn, offered)
        with turn.work.doing(path):
            completion = recalled or await model.ask(may_call_tools=not must_answer)
        if completion.read_outside_text:
            turn.outside.add("a tool of the model's provider")
        turn.draft.settle(completion.message.text)
        completion = _as_shown(turn, completion)
        if must_answer or not completion.message.calls:
            invalid = _invalid_output(turn, completion)
            if invalid is None:
                break
            if not retries or completion.finish == "length":
                raise invalid
            retries -= 1
            if not recalled:
                await turn.journal.record(path, completion)
            turn.messages += [AssistantMessage(completion.message.text), UserMessage(invalid.correction)]
            continue
        if calls := tuple(call for call in completion.message.calls if call.name in theirs):
            turn.messages.append(AssistantMessage(completion.message.text, calls))
            return
        if not recalled:
            await turn.journal.record(path, completion)
        await tools.run_round(completion, path)

    answer = completion.message
    if completion.stop_sequence in (turn.agent.settings.inference.stop or ()):
        turn.stop_sequence = completion.stop_sequence
    turn.messages.append(AssistantMessage(answer.text) if answer.calls else answer)
    told_otherwise = turn.origin.awaited and not turn.callers  # a program reads it from the outcome
    if completion.finish == "length" and not told_otherwise:
        turn.draft.settle(str(CUT_OFF))
    elif must_answer and not answer.text.strip():
        turn.draft.settle(str(NO_ANSWER))


def _invalid_output(turn: Turn, completion: Completion) -> InvalidOutput | None:
    if turn.output_type is None:
        return None
    if completion.finish == "length":
        return InvalidOutput("it was cut off; raise `output_tokens`", completion.message.text)
    try:
        turn.output_type.parse(completion.message.text)
    except InvalidOutput as error:
        return error
    return None


async def _correction(turn: Turn, path: str, *, replaying: bool) -> UserMessage | None:
    if turn.steering is None or turn.callers:
        return None
    return await turn.steering.take_in(turn, path, replaying=replaying)


def _as_shown(turn: Turn, completion: Completion) -> Completion:
    """History is shown to people too, so it keeps links as the reply had them."""
    text = turn.draft.fit_to_show(completion.message.text)
    if text == completion.message.text:
        return completion
    return structs.replace(completion, message=structs.replace(completion.message, text=text))


async def _prepare(engine: Engine, turn: Turn) -> None:
    """Classify the turn and gather its context. A plugin that fails here costs only its own part."""
    started = time.perf_counter()
    try:
        classification = await within(STAGE_SECONDS, turn.agent.classifier.classify(turn))
        turn.classification = Classification(classification.task, classification.difficulty)
    except Exception:
        log.exception("the classifier %s failed", named(turn.agent.classifier))
    turn.traced("classifier", "", started)
    is_replaced = turn.origin.replaces_prompt and turn.origin.system and turn.rights.replace_prompt
    instructions = ["" if is_replaced else turn.agent.prompt, turn.origin.system]
    instructions += await gather_context(engine, turn)
    turn.instructions = list(filter(None, instructions))
    for instruction in turn.instructions:
        turn.outside.supply(instruction)
    told = "\n".join(filter(None, [*turn.notes, *turn.transient]))
    turn.draft.revise(partial(without_echoes, [*turn.notes, *turn.transient]), last=True)
    turn.messages.append(UserMessage(turn.text, told, turn.images, turn.origin.provenance))
    turn.messages += turn.resumed_with


async def _hand_over(engine: Engine, turn: Turn, tools: ToolRunner) -> str | None:
    """The answer of whoever the first matching delegation rule names. A delegate answers for itself."""
    if turn.output_format or turn.tool_choice:  # a delegate would not be bound by them
        return None
    for rule in () if turn.callers or turn.resumed_with else engine.delegation_rules:
        try:
            call = await within(STAGE_SECONDS, rule.hand_over(turn))
        except Exception:
            log.exception("the delegation rule %s failed", named(rule))
            continue
        if call:
            result = await tools.run_call(call, f"{turn.path}rule")
            if not result.failed:
                return result.text.strip()
            log.warning("%s: delegation failed, so %s answers", turn.origin.session, turn.agent.name)
            log.debug("the delegate's error: %s", result.text)  # it can repeat the message
            break
    return None


def deeper(caller: Turn, target: str) -> tuple[str, ...]:
    """The `callers` of one more level of delegation, if there may be one."""
    callers = (*caller.callers, caller.acting or caller.agent.name)
    if target in callers:
        raise Refused(f"The agent `{target}` is already working on this, so it cannot be delegated to.")
    if len(callers) > MAX_DELEGATION_DEPTH:
        raise Refused(f"Delegation goes at most {MAX_DELEGATION_DEPTH} agents deep.")
    return callers


async def delegate_to_other(caller: Turn, other: Delegate, task: str) -> str:
    """It takes the caller's place in the chain, so that a workflow can use the agent that started it."""
    callers = deeper(caller, other.name)
    return await other.run(
        dataclasses.replace(caller, callers=callers if caller.acting else caller.callers, acting=other.name), task
    )


async def delegate(
    engine: Engine, caller: Turn, agent: Profile, task: str, output: OutputType[object] | None = None
) -> str:
    """Run a turn within a turn. It starts from the caller's rights, which `run_turn` can only narrow."""
    callers = deeper(caller, agent.name)
    history = list(caller.conversation.exchanges)  # a copy, as the delegate's assembler may trim it
    turn = Turn(
        id=caller.id,
        origin=structs.replace(caller.origin, text=task, system="", provenance=caller.provenance),
        agent=agent,
        rights=caller.rights,
        conversation=dataclasses.replace(caller.conversation, exchanges=history, choices={}),
        journal=caller.journal,
        meter=caller.meter,
        ask_approval=caller.ask_approval,
        steering=caller.steering,
        images=caller.images,
        outcomes=caller.outcomes,
        files=caller.files,
        began=caller.began,
        trace=caller.trace,
        path=f"{caller.path}/",
        callers=callers,
        outside=caller.outside,
        grounding=caller.grounding,
        work=caller.work,
        resolve_rights=caller.resolve_rights,
    )
    await turn.refresh_rights()  # a workflow's caller has no rounds in which to do so
    if output:
        turn.expect(output)
    turn.outside.follow(turn.messages)
    try:
        return await run_turn(engine, turn)
    finally:
        if turn.outside.in_view:  # after a crash, a delegate that had finished is not run again
            turn.journal.note(_OUTSIDE_STEP, turn.outside.source)
