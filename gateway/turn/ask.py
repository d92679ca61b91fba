"""Getting one answer from some model: route, assemble, call, and on failure retry or route again."""

import logging
from collections.abc import Sequence
from typing import Literal

import trio

from sixgate.gateway.errors import ModelError, ModelFault, Refused, SixgateError
from sixgate.gateway.history import Message, well_formed
from sixgate.gateway.pipeline.models import Model
from sixgate.gateway.pipeline.values import Completion, ModelRequest, Outcome, Room, RouteQuery
from sixgate.gateway.text import estimate_tokens, message_tokens
from sixgate.gateway.timing import Backoff
from sixgate.gateway.tools.tool import Tool
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine
from sixgate.gateway.turn.model_call import ModelCall, OverBudget
from sixgate.gateway.turn.state import Turn

log = logging.getLogger(__name__)

_WORTH_RETRYING = ("unavailable", "rate_limit", "timeout", "broken")
_LONGEST_WAIT = 60
_SHRINKS = 3
_LEAST_PROMPT = 4000
_ASSEMBLER_SECONDS = 900  # it may call a model to summarise


class Asker:
    """Serves one turn, which stays with its model until that fails."""

    def __init__(self, engine: Engine, turn: Turn, tools: Sequence[Tool]) -> None:
        self._engine, self._turn, self._tools = engine, turn, tools
        self._stages = turn.agent.stages(turn.classification.task)
        self._chosen: tuple[Model, Outcome] | None = None
        self._failed: dict[str, ModelFault | Literal["forbidden", "budget"]] = {}
        self._calls = 0

    async def ask(self, *, may_call_tools: bool) -> Completion:
        failure: SixgateError = Refused("There is no model that you may use for this.")
        while chosen := self._chosen or await self._choose():
            model, outcome = self._chosen = chosen
            try:
                return await self._ask_with_retries(model, outcome, may_call_tools)
            except ModelError as error:
                failure, self._failed[model.id], outcome.fault = error, error.fault, error.fault
            except OverBudget as error:
                failure, self._failed[model.id] = error, "budget"
            self._chosen = None
        raise failure

    async def _choose(self) -> tuple[Model, Outcome] | None:
        """The router proposes; rights are checked here, so that no router can get round them."""
        turn, stages, rights = self._turn, self._stages, self._turn.rights
        query = RouteQuery(stages.model, stages.fallbacks, self._failed)
        while True:
            with trio.fail_after(STAGE_SECONDS):
                route = await stages.router.route(turn, query)
            if route is None or route.model.id in self._failed:
                return None
            model = route.model
            if rights.models.permits(model.id) and model.tier <= rights.max_tier:
                break
            self._failed[model.id] = "forbidden"
        outcome = Outcome(
            turn=turn.id,
            session=turn.origin.session,
            sender=turn.origin.sender,
            agent=turn.agent.name,
            question=turn.text,
            classification=turn.classification,
            model=model.id,
            reason=route.reason,
        )
        turn.outcome = outcome
        turn.outcomes.append(outcome)
        return model, outcome

    async def _ask_with_retries(self, model: Model, outcome: Outcome, may_call_tools: bool) -> Completion:
        settings = self._engine.providers[model.provider].settings
        deadline = trio.current_time() + settings.total_seconds
        backoff, retries, shrinks = Backoff(first=0.5, cap=8), settings.retries, _SHRINKS
        request, tokens = await self._assemble(model, may_call_tools)
        while True:
            self._calls += 1
            try:
                return await ModelCall(self._engine, self._turn, outcome, self._calls).make(request, tokens, deadline)
            except ModelError as error:
                log.warning("%s: %s failed (%s): %s", outcome.session, model.id, error.fault, error)
                wait = error.retry_after or 0
                if error.fault == "overflow" and shrinks:  # the window is smaller than we were told
                    shrinks -= 1
                    request, tokens = await self._assemble(model, may_call_tools, at_most=tokens * 6 // 10)
                elif (
                    error.fault in _WORTH_RETRYING
                    and retries
                    and wait < min(_LONGEST_WAIT, deadline - trio.current_time())
                ):
                    retries -= 1
                    await backoff.wait(wait)
                else:
                    raise

    async def _assemble(
        self, model: Model, may_call_tools: bool, at_most: float = float("inf")
    ) -> tuple[ModelRequest, int]:
        """The request and its size, which is counted here so that budgets hold whatever the assembler does."""
        turn, agent, rights = self._turn, self._turn.agent.settings, self._turn.rights
        tools = self._tools if model.tools else ()
        tool_tokens = sum([tool.tokens for tool in tools])
        output = min(agent.output_tokens, rights.output_tokens, model.context_tokens // 4)
        output = min(output, model.output_tokens or output)
        permitted = min(rights.context_tokens, at_most)
        # A prompt as large as the hourly allowance could never be paid for, so history is trimmed well before that.
        hourly = min(rights.tokens_per_hour, agent.tokens_per_hour, self._engine.budget.tokens_per_hour)
        history_cap = max(hourly / 2, _LEAST_PROMPT)
        room = Room(model, int(min(model.context_tokens - output, permitted, history_cap)) - tool_tokens)
        with trio.fail_after(_ASSEMBLER_SECONDS):
            prompt = await self._stages.assembler.assemble(turn, room)

        messages: list[Message] = []
        tokens = tool_tokens + estimate_tokens(prompt.system) + message_tokens(prompt.current)
        for exchange in prompt.history:
            messages += exchange.messages
            tokens += exchange.tokens
        if tokens > rights.context_tokens:
            raise Refused("This conversation is longer than your level allows. Start a new one with /new.")
        request = ModelRequest(
            model=model,
            system=prompt.system,
            messages=well_formed((*messages, *prompt.current)),
            tools=tools,
            may_call_tools=may_call_tools,
            output_tokens=int(output),
            inference=agent.inference,
        )
        return request, tokens
