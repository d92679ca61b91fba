"""A model call beside the conversation."""

import dataclasses

from sixgate.gateway.errors import Refused
from sixgate.gateway.history import UserMessage, message_tokens
from sixgate.gateway.pipeline.models import Model
from sixgate.gateway.pipeline.values import ModelRequest, Route
from sixgate.gateway.text import estimate_tokens
from sixgate.gateway.turn.draft import Draft
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.model_call import call_model
from sixgate.gateway.turn.state import Turn


async def generate(engine: Engine, payer: Turn, model: Model, system: str, text: str, output_tokens: int) -> str:
    if not payer.rights.may_use(model):
        raise Refused(f"Your level may not use the model {model.id}.")
    messages = [UserMessage(text)]
    output_tokens = min(output_tokens, model.output_tokens or output_tokens)
    request = ModelRequest(model=model, system=system, messages=messages, output_tokens=output_tokens)
    unseen = dataclasses.replace(payer, draft=Draft())
    tokens = estimate_tokens(system) + message_tokens(messages)
    completion = await call_model(engine, unseen, unseen.new_outcome(Route(model, "beside the turn")), request, tokens)
    return completion.message.text
