"""Calling one model. Each attempt is paid for in advance, within the provider's cap, and on a deadline."""

import logging
import time
from math import inf

import trio
from msgspec import structs

from sixgate.gateway.pipeline.profile import Provider
from sixgate.gateway.pipeline.requests import Completion, ModelRequest
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.reporting import TokenEvents
from sixgate.gateway.turn.reservations import Patience, try_reserve
from sixgate.gateway.values.budgets import Bid, CallResult
from sixgate.gateway.values.errors import HttpError, ModelError
from sixgate.gateway.values.history import message_tokens
from sixgate.gateway.values.models import Usage
from sixgate.gateway.values.outcomes import Outcome
from sixgate.gateway.values.timing import Backoff

log = logging.getLogger(__name__)

_WORTH_RETRYING = ("unavailable", "rate_limit", "timeout", "broken")
_LONGEST_WAIT = 60


async def call_model(engine: Engine, turn: Turn, outcome: Outcome, request: ModelRequest, tokens: int) -> Completion:
    """Call one model, with retries, adding what that uses to `outcome`. `tokens` is the size of the prompt."""
    model = engine.models.at_current_price(request.model)
    if model is not request.model:
        request = structs.replace(request, model=model)
    settings = engine.providers[model.provider].settings
    seconds_left = settings.total_seconds
    backoff, retries = Backoff(first=0.5, cap=8), settings.retries
    while True:
        attempt = _Attempt(engine, turn, outcome)
        try:
            completion = await attempt.make(request, tokens, seconds_left)
        except ModelError as error:
            deadline = attempt.deadline
            log.warning("%s: %s failed (%s): %s", outcome.session, model.id, error.fault, error)
            engine.health.failed(model.id, error.fault)
            wait = error.retry_after or 0
            if (
                error.fault not in _WORTH_RETRYING
                or not retries
                or wait >= min(_LONGEST_WAIT, deadline - trio.current_time())
            ):
                raise
            retries -= 1
            await backoff.wait(wait)
            seconds_left = deadline - trio.current_time()
        else:
            engine.health.succeeded(model.id)
            return completion


class _Attempt:
    """Also the `Progress` that the transport reports to."""

    def __init__(self, engine: Engine, turn: Turn, outcome: Outcome) -> None:
        self._engine, self._turn, self._outcome = engine, turn, outcome
        self._started_writing = False
        self._thinking = False
        """The latest sign of life was work that nobody sees."""
        self._counted: Usage | None = None
        self._count_is_final = False
        self._tokens: TokenEvents | None = None
        self.deadline = inf

    async def make(self, request: ModelRequest, input_tokens: int, seconds: float) -> Completion:
        """The `seconds` start with the call itself, since a queue for a slot or a budget is not the model's fault."""
        provider = self._engine.providers[request.model.provider]
        self._idle_seconds = provider.settings.idle_seconds
        most = Usage(input_tokens, request.output_tokens) + provider.tool_allowance(request)
        person = self._turn.origin.sender
        patience = Patience()
        while True:
            await provider.acquire(person)
            try:
                held = await try_reserve(self._engine, self._turn, request.model, most)
                if held:
                    if held.output_tokens < request.output_tokens:
                        request = structs.replace(request, output_tokens=held.output_tokens)
                    self.deadline = trio.current_time() + seconds
                    return await self._metered(provider, request, held)
            finally:
                provider.release(person)
            await patience.wait()  # without the slot, or one budget's queue would hold up everyone

    @property
    def watched(self) -> bool:
        return self._turn.draft.watched or self._tokens is not None

    def counted(self, usage: Usage, *, final: bool) -> None:
        self._counted = usage
        self._count_is_final = final

    def text(self, delta: str) -> None:
        self._turn.draft.write(delta)
        if self._tokens:
            self._tokens.wrote(delta)
        self._note_progress(thinking=False)

    def working(self) -> None:
        self._note_progress(thinking=True)

    def _note_progress(self, *, thinking: bool) -> None:
        self._started_writing = True
        self._thinking = thinking
        self._extend_deadline()

    def _next_deadline(self) -> float:
        return min(trio.current_time() + self._idle_seconds, self.deadline)

    def _extend_deadline(self) -> None:
        deadline = self._next_deadline()
        # Moving a deadline costs more than a token does, so small moves are skipped.
        if not 0 <= deadline - self._scope.deadline < self._idle_seconds / 100:
            self._scope.deadline = deadline

    async def _metered(self, provider: Provider, request: ModelRequest, held: Bid) -> Completion:
        turn, outcome, model = self._turn, self._outcome, request.model
        component = f"{turn.agent.name}:llm:{next(turn.call_numbers)}"
        self._tokens = TokenEvents.if_wanted(self._engine, turn, component)
        began, started, used = trio.current_time(), time.perf_counter(), None
        reported: Usage | None = None
        result: CallResult = "failed"
        try:
            with self._engine.events.span("llm_request", component, outcome.session, turn.id, model=model.id) as span:
                completion = await self._complete(provider, request)
                reported = completion.usage or self._final_count()
                used = reported or _estimate(held, completion)
                span.detail["usage"], span.detail["cost"] = used, model.cost(used)
                self._check_not_empty(completion, request)
                if self._tokens:
                    self._tokens.finish(completion.message.text)
            result = "answered"
        except trio.Cancelled:
            result = "stopped"
            raise
        except ModelError as error:
            if not (self._started_writing or error.maybe_billed or error.fault in ("timeout", "broken")):
                used = used or self._counted or Usage()  # turned away before the model wrote anything
            raise
        finally:
            # What was streamed says little: the model may have thought unseen, and may write on after we hang up.
            used = used or self._final_count() or held.most_used(self._counted)
            seconds = trio.current_time() - began
            turn.meter.settle(held, used, seconds, result)
            if reported:
                self._engine.overruns.note(
                    model.id, held.sender, allowed=held.output_tokens, billed=reported.output_tokens
                )
            outcome.usage += used
            outcome.cost += model.cost(used)
            outcome.seconds += seconds
            turn.traced("transport", model.id, started)
            if "error" in span.detail:
                turn.draft.settle("")
        outcome.answer, outcome.finish = completion.message.text, completion.finish
        outcome.rounds += 1
        return completion

    def _final_count(self) -> Usage | None:
        return self._counted if self._count_is_final else None

    async def _complete(self, provider: Provider, request: ModelRequest) -> Completion:
        with trio.CancelScope(deadline=self._next_deadline()) as self._scope:
            try:
                return await provider.transport.complete(request, self)
            except HttpError as error:
                raise ModelError("unavailable", str(error), maybe_billed=error.maybe_received) from None
        setting = "total_seconds" if trio.current_time() >= self.deadline else "idle_seconds"
        if self._thinking:  # The same request would think as long again, and be billed again.
            raise ModelError("timeout", f"still thinking at the end of the provider's {setting}", retry_after=inf)
        raise ModelError("timeout", f"no answer within the provider's {setting}")

    def _check_not_empty(self, completion: Completion, request: ModelRequest) -> None:
        message = completion.message
        if message.calls or message.text.strip():
            return
        if completion.finish == "refusal":
            raise ModelError("rejected", "the model declined to answer")
        if completion.finish == "length":  # the same request would spend the same tokens on reasoning again
            raise ModelError("broken", f"all {request.output_tokens} output tokens went on reasoning", retry_after=inf)
        if not self._turn.draft.text:  # having said its piece before a tool call, a model may rightly add nothing
            raise ModelError("broken", "the reply was empty")


def _estimate(held: Bid, completion: Completion) -> Usage:
    """For a whole reply from a provider that reports no usage."""
    visible = message_tokens([completion.message])
    written = max(visible, min(visible + completion.reasoning_tokens, held.output_tokens))
    return Usage(held.input_tokens, written, fees=held.fees if completion.read_outside_text else 0)
