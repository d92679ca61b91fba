"""Choosing among tools whose definitions do not all fit a model's window."""

import logging
from collections.abc import Sequence

from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.models import Model
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.text import child_key, estimate_tokens

log = logging.getLogger(__name__)

_MOST_FOR_TOOLS = 0.75  # of the prompt
_SHARE_WHEN_CUT = 0.5  # of what the instructions leave; filling the limit would leave little for the conversation
_MOST_NAMED = 10


def fitting_tools(engine: Engine, turn: Turn, model: Model, tools: Sequence[Tool], room: int) -> Sequence[Tool]:
    """As many as fit a prompt of `room` tokens. Raises `Refused` if the caller's own tools do not."""
    if sum([tool.tokens for tool in tools]) <= room * _MOST_FOR_TOOLS:
        return tools
    # A program relies on the tools that it sent, and could not tell that one was left out.
    kept = set(turn.callers_tools).intersection(tools)
    taken = sum(tool.tokens for tool in kept)
    if taken > room * _MOST_FOR_TOOLS:
        raise Refused(
            f"The `tools` take about {taken:,} tokens, and there is room for {int(room * _MOST_FOR_TOOLS):,}."
        )
    left = (room - sum(map(estimate_tokens, turn.instructions))) * _SHARE_WHEN_CUT - taken
    for tool in sorted(tools, key=_is_from_server):
        if tool not in kept and tool.tokens <= left:
            kept.add(tool)
            left -= tool.tokens
    if not turn.callers_tools:  # otherwise it is no fault of the config
        _report(engine, turn.agent.name, model, [tool.name for tool in tools if tool not in kept])
    return [tool for tool in tools if tool in kept]


def _is_from_server(tool: Tool) -> bool:
    return bool(tool.short_names)


def _report(engine: Engine, agent: str, model: Model, names: list[str]) -> None:
    if (agent, model.id) in engine.tools_left_out:
        return
    listed = ", ".join(f"`{name}`" for name in names[:_MOST_NAMED])
    more = len(names) - _MOST_NAMED
    if more > 0:
        listed = notice(t"{listed} and {more} more")
    setting = f"{child_key('agents', agent)}.tools"
    problem = notice(
        t"The tools of the agent `{agent}` do not all fit the prompt of `{model.id}`, so it answered without "
        t"{listed}. Narrow `{setting}`, or raise the `context_tokens` of the model, the agent or the sender's level."
    )
    engine.tools_left_out[agent, model.id] = problem
    log.warning("%s", problem)
