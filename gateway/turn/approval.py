"""Deciding whether a tool call may run."""

import json
import logging

from sixgate.gateway.extend.parts import Ruling
from sixgate.gateway.timing import within
from sixgate.gateway.tools.tool import JsonObject, Tool, ToolError
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine
from sixgate.gateway.turn.state import Turn

log = logging.getLogger(__name__)

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


async def require_approval(engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject, path: str) -> None:
    """Return if the call may run; otherwise raise `ToolError` with the reason."""
    ruling = await _strictest(engine, turn, tool, arguments)
    if ruling.decision == "deny":
        raise ToolError(f"Denied: {ruling.reason or 'an approval rule forbids this call'}.")
    if ruling.decision == "ask" and not await turn.journal.ask_approval(path, _shown(tool, arguments), ruling.reason):
        raise ToolError("Denied: this call needs approval and did not get it. Do not try it again.")


async def _strictest(engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject) -> Ruling:
    strictest = Ruling("allow")
    if turn.suspect_results and (tool.side_effects or tool.reaches_out):
        strictest = Ruling("ask", f"a result of `{turn.suspect_results[0]}` looked like a prompt injection")
    for approver in (*engine.approvers, *turn.agent.approvers):
        try:
            ruling = await within(getattr(approver, "seconds", STAGE_SECONDS), approver.review(tool, arguments, turn))
            if ruling and _STRICTNESS[ruling.decision] > _STRICTNESS[strictest.decision]:
                strictest = ruling
        except Exception:
            log.exception("the approver %s failed, so the call is denied", type(approver).__name__)
            return Ruling("deny", "the approval check failed")
    return strictest


def _shown(tool: Tool, arguments: JsonObject) -> str:
    """The whole call on one line, with no character that could hide part of it or close the code block around it."""
    line = f"{tool.name} {json.dumps(arguments, ensure_ascii=False)}"
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in line)
