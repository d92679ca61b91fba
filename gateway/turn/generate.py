"""A model call beside the conversation."""

import dataclasses
from math import inf

from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.output import OUTPUT_RETRIES, InvalidOutput, OutputType
from sixgate.gateway.pipeline.requests import ModelRequest, OutputFormat, Route
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.model_call import call_model
from sixgate.gateway.values.errors import ModelError, Refused
from sixgate.gateway.values.history import AssistantMessage, Message, UserMessage, message_tokens
from sixgate.gateway.values.models import Model
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.text import estimate_tokens

# Providers count hidden reasoning against the output limit, and many models reason unless told not to.
_REASONING_TOKENS = 8192


async def generate(
    engine: Engine,
    payer: Turn,
    model: Model,
    system: str,
    text: str,
    answer_tokens: int,
    output: OutputType[object] | None = None,
) -> str:
    """Return a whole answer. One that was cut off is a `ModelError`, since no person sees it and could tell."""
    if not payer.rights.may_use(model):
        raise Refused(notice(t"You do not have permission to use the model {model.id}."))
    messages: list[Message] = [UserMessage(text)]
    if output is None:
        return await _ask(engine, payer, model, system, messages, answer_tokens, None)
    system = f"{system}\n\n{output.instruction}".lstrip()
    retries = OUTPUT_RETRIES
    while True:
        answer = await _ask(engine, payer, model, system, messages, answer_tokens, output.format)
        try:
            output.parse(answer)
        except InvalidOutput as invalid:
            if not retries:
                raise
            retries -= 1
            messages = [*messages, AssistantMessage(answer), UserMessage(invalid.correction)]
        else:
            return answer


async def _ask(
    engine: Engine,
    payer: Turn,
    model: Model,
    system: str,
    messages: list[Message],
    answer_tokens: int,
    output_format: OutputFormat | None,
) -> str:
    prompt_tokens = estimate_tokens(system) + message_tokens(messages)
    left_in_window = model.context_tokens - int(prompt_tokens * max(payer.conversation.token_ratio, 1))
    with_reasoning = min(answer_tokens + _REASONING_TOKENS, max(left_in_window, answer_tokens))
    output_tokens = min(with_reasoning, model.output_tokens or with_reasoning)

    request = ModelRequest(
        model=model, system=system, messages=messages, output_format=output_format, output_tokens=output_tokens
    )
    unseen = dataclasses.replace(payer, draft=Draft(unseen=True))
    outcome = unseen.new_outcome(Route(model, "beside the turn"))
    completion = await call_model(engine, unseen, outcome, request, prompt_tokens)
    if completion.finish == "length":  # the same request would be cut off again
        raise ModelError("broken", "the answer was cut off at the output limit", retry_after=inf)
    return completion.message.text
