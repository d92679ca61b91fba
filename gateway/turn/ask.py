"""Getting one answer from some model: route, assemble and call, and on failure route again."""

import time
from collections.abc import Sequence

from sixgate.gateway.pipeline.requests import Completion, Needs, Route, RouteQuery, RuledOut
from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.assembly import assemble, learn_from_overflow, learn_from_usage
from sixgate.gateway.turn.engine import Engine, decided
from sixgate.gateway.turn.model_call import call_model
from sixgate.gateway.turn.reservations import OverBudget
from sixgate.gateway.values.errors import ModelError, Refused, SixgateError
from sixgate.gateway.values.history import UserMessage, message_tokens
from sixgate.gateway.values.models import Model
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.outcomes import Outcome
from sixgate.gateway.values.settings import AUTO
from sixgate.gateway.values.text import clip, valid_unicode

_OVERFLOWS = 3
_CAUSE_CHARACTERS = 500


class Asker:
    """Serves one turn, which stays with its model until that fails."""

    def __init__(self, engine: Engine, turn: Turn, tools: Sequence[Tool]) -> None:
        self._engine, self._turn, self._tools = engine, turn, tools
        self._chosen: tuple[Model, Outcome] | None = None
        self._failed: dict[str, RuledOut] = {}
        self._resting: list[Route] = []

    async def ask(self, *, may_call_tools: bool) -> Completion:
        failure: SixgateError | None = None
        while self._chosen or await self._choose():
            assert self._chosen
            model, outcome = self._chosen
            try:
                return await self._ask_within_window(model, outcome, may_call_tools)
            except ModelError as error:
                failure, self._failed[model.id], outcome.fault = error, error.fault, error.fault
                outcome.cause = clip(valid_unicode(self._engine.redact(str(error))), _CAUSE_CHARACTERS)
            except OverBudget as error:
                failure, self._failed[model.id] = error, "budget"
            self._chosen = None
        raise failure or Refused(notice("There is no model that you may use for this. Please tell the bot's owner."))

    async def _choose(self) -> bool:
        started = time.perf_counter()
        route = await self._healthy_route()
        self._turn.traced("router", "", started)
        if route is None and self._resting:  # a model in trouble is still better than none
            route = self._resting.pop(0)
        if route:
            self._turn.outcome = outcome = self._turn.new_outcome(route)
            self._turn.outcomes.append(outcome)
            self._chosen = route.model, outcome
        return route is not None

    async def _healthy_route(self) -> Route | None:
        """The router proposes. Rights and health are checked here, so that they hold under any router."""
        turn = self._turn
        stages = turn.agent.stages(turn.classification.task)
        query = RouteQuery(self._wanted(stages.model), stages.fallbacks, self._failed, self._needs(), stages.learner)
        while True:
            route = await decided("router", stages.router, stages.router.route(turn, query))
            if route is None or route.model.id in self._failed:
                return None
            if not turn.rights.may_use(route.model):
                self._failed[route.model.id] = "forbidden"
            elif not self._engine.health.admits(route.model.id):
                self._failed[route.model.id] = "unhealthy"
                self._resting.append(route)
            else:
                return route

    def _wanted(self, usual: str) -> str:
        chosen = self._turn.conversation.choices.get("model", AUTO)
        return chosen if self._turn.rights.choose_model and chosen in self._engine.models else usual

    def _needs(self) -> Needs:
        turn = self._turn
        vision = any(type(message) is UserMessage and message.images for message in turn.messages)
        return Needs(bool(self._tools), vision, turn.conversation.tokens + message_tokens(turn.messages))

    async def _ask_within_window(self, model: Model, outcome: Outcome, may_call_tools: bool) -> Completion:
        engine, turn = self._engine, self._turn
        overflows = 0
        while True:
            started = time.perf_counter()
            request, estimate = await assemble(engine, turn, model, self._tools, may_call_tools)
            turn.traced("assembler", "", started)
            try:
                likely = int(estimate * max(turn.conversation.token_ratio, 1))
                completion = await call_model(
                    engine, turn, outcome, request, min(likely, max(estimate, model.context_tokens))
                )
            except ModelError as error:
                overflows += 1
                if error.fault != "overflow" or overflows > _OVERFLOWS:
                    raise
                model = learn_from_overflow(engine, turn, request, estimate, error)
                self._chosen = model, outcome
            else:
                learn_from_usage(turn, estimate, completion.usage)
                turn.conversation.last_model = model.id
                return completion
