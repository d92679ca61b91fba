"""Deciding whether a tool call may run: by the approvers' rulings, and by the sender's yes after outside text."""

import json
import logging
from collections.abc import Callable
from math import inf
from typing import Literal

from sixgate.gateway.pipeline.parts import Decision, Ruling
from sixgate.gateway.pipeline.tool import JsonObject, Tool, ToolError
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine
from sixgate.gateway.values.approvals import ApprovalRequest, may_approve
from sixgate.gateway.values.timing import within

log = logging.getLogger(__name__)

Clearance = Literal["harmless", "confirmed", "standing"]
"""Why outside text does not stop a call: it can do no harm, the sender said yes to it, or its kind was allowed."""

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


async def authorize(
    engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject, path: str, waiting: Callable[[], None]
) -> Clearance:
    """Return if the call may run; otherwise raise `ToolError` with the reason. Calls `waiting` before asking."""
    rulings = await _rulings(engine, turn, tool, arguments, waiting)
    strictest = _strictest(rulings)
    if strictest.decision == "deny":
        raise ToolError(f"Denied: {strictest.reason or 'an approval rule forbids this call'}.")

    clearance: Clearance = "harmless"
    if subject := await _consent_needed(turn, tool, arguments):
        by_operator = any(ruling.despite_outside_text for ruling in rulings)
        if by_operator or subject in turn.conversation.allowed.get(turn.origin.sender, ()):
            clearance = "standing"
        else:
            waiting()
            await _ask_sender(turn, _shown(tool, arguments), subject, path)
            clearance = "confirmed"

    # Rulings that name different approvers each get their own question.
    asking = {ruling.approvers: ruling.reason for ruling in reversed(rulings) if ruling.decision == "ask"}
    for number, (approvers, reason) in enumerate(asking.items()):
        if clearance == "confirmed" and may_approve(turn.rights, approvers):
            continue
        request = ApprovalRequest(_shown(tool, arguments), reason, approvers)
        waiting()
        if await turn.ask_approval(f"{path} {number}" if number else path, request) != "yes":
            raise ToolError("Denied: this call needs approval and did not get it. Do not try it again.")
    return clearance


async def review(engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject) -> Ruling:
    """The approvers' strictest ruling on a call. No question is put, and the call is not made."""
    return _strictest(await _rulings(engine, turn, tool, arguments, lambda: None))


async def rule_on_provider_tools(engine: Engine, turn: Turn) -> dict[str, Decision]:
    """See `ModelRequest.provider_rulings`."""
    decisions: dict[str, Decision] = {}
    asks_person = any(getattr(each, "seconds", 0) == inf for each in (*engine.approvers, *turn.agent.approvers))
    for tool in engine.provider_tools:
        rulings = [Ruling("ask")] if asks_person else await _rulings(engine, turn, tool, {}, lambda: None)
        decision = _strictest(rulings).decision
        if decision != "allow" or any(ruling.despite_outside_text for ruling in rulings):
            decisions[tool.name] = decision
    return decisions


def _strictest(rulings: list[Ruling]) -> Ruling:
    return max(rulings, key=lambda ruling: _STRICTNESS[ruling.decision], default=Ruling("allow"))


async def _rulings(
    engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject, waiting: Callable[[], None]
) -> list[Ruling]:
    rulings = []
    for approver in (*engine.approvers, *turn.agent.approvers):
        seconds = getattr(approver, "seconds", STAGE_SECONDS)
        if seconds == inf:  # it may be asking a person
            waiting()
        try:
            ruling = await within(seconds, approver.review(tool, arguments, turn))
            if ruling and ruling.decision not in _STRICTNESS:
                raise ValueError(f"{ruling.decision!r} is not a decision")
        except Exception:
            log.exception("the approver %s failed, so the call is denied", type(approver).__name__)
            return [Ruling("deny", "the approval check failed")]
        if ruling:
            rulings.append(ruling)
    return rulings


async def _consent_needed(turn: Turn, tool: Tool, arguments: JsonObject) -> str:
    """The tool or host that the sender must allow for this call, if any."""
    if not turn.outside.in_view:
        return ""
    if tool.consent is None:
        return tool.name if tool.side_effects or tool.reaches_out else ""
    try:
        return await within(STAGE_SECONDS, tool.consent(arguments, turn))
    except ToolError:
        raise
    except Exception:
        log.exception("the tool %s could not tell whether a call is harmless, so the sender is asked", tool.name)
        return tool.name


async def _ask_sender(turn: Turn, call: str, subject: str, path: str) -> None:
    source = turn.outside.source
    response = await turn.ask_approval(f"{path} consent", ApprovalRequest(call, source, consent=subject))
    if response == "nobody":
        raise ToolError(
            f"Denied: text from outside is in view ({source}), so this call needs the user's yes, and there is no way "
            "to ask here. Do not try it again; tell the user."
        )
    if response == "no":
        raise ToolError("Denied: this call needs the user's yes and did not get it. Do not try it again.")
    if response == "always":
        turn.conversation.allowed.setdefault(turn.origin.sender, []).append(subject)


def _shown(tool: Tool, arguments: JsonObject) -> str:
    """The whole call on one line, with no character that could hide part of it or close the code block around it."""
    line = f"{tool.name} {json.dumps(arguments, ensure_ascii=False)}"
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in line)
