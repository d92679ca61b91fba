"""What the gateway counts on from a stage or a channel. Each check raises `AssertionError`."""

import itertools
import re
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.extend.components import ROLES
from sixgate.gateway.pipeline.requests import ModelRequest, Needs, Room, Route, RouteQuery, RuledOut
from sixgate.gateway.pipeline.stages import Assembler, Classifier, ContextStrategy, Learner, Router, Scorer, Transport
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.declarations import try_out
from sixgate.gateway.testing.harness import Harness
from sixgate.gateway.turn.engine import STAGE_SECONDS
from sixgate.gateway.values.history import AssistantMessage, Exchange, UserMessage, message_tokens
from sixgate.gateway.values.messages import Outgoing, SessionKey
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.outcomes import Outcome, Score
from sixgate.gateway.values.text import estimate_tokens

_REPLY_SECONDS = 30
AWKWARD = ("Hi", "?", "🦊" * 2500, "日本語 العربية \u2028\0", "**Vec<u8> & [a**b](x)\n```", "word " * 4000)


async def check_declarations(bot: Harness) -> None:
    """Every table of `bot`'s plugins says whose rows it holds, in terms that the store can run."""
    async with bot.running():
        await _check_tables(bot.host.store)


async def _check_tables(store: Database) -> None:
    assert not store.undeclared(), f"pass `declare` a `Table` for each of: {', '.join(store.undeclared())}"
    for table in store.tables.values():
        try:
            await store.run(try_out, table)
        except Exception as error:
            raise AssertionError(f"the declaration of {table.name} does not fit the table: {error}") from error


async def check_stage(bot: Harness, role: str, name: str) -> None:
    """For a stage or strategy that `bot` has a plugin and any settings for. A transport needs a server that answers."""
    if name not in bot.build().host.config.components[role]:  # with a table it is started with the gateway
        bot.config += f"\n[{ROLES[role].section}.{name}]"
    async with bot.running():
        await _check_tables(bot.host.store)
        host, stage = bot.host, bot.host.component(role, name)
        model = host.models.require(f"{name}/model" if role == "transport" else "test/model")
        for text in AWKWARD:
            turn = host.turns.own(host.agents["default"], text)
            turn.messages.append(UserMessage(text))
            turn.conversation.exchanges += [
                Exchange.of([UserMessage(f"{n} " * 90), AssistantMessage("Yes")]) for n in range(99)
            ]
            turn.conversation.exchanges[0].pinned = True
            with trio.fail_after(STAGE_SECONDS):
                await _CHECKS[role](stage, turn, model)


async def _classifier(stage: Classifier, turn: Turn, model: Model) -> None:
    kind = await stage.classify(turn)
    assert kind.task in getattr(stage, "tasks", [kind.task]), "the task is not among its `tasks`"
    assert 0 <= kind.difficulty <= 1


async def _router(stage: Router, turn: Turn, model: Model) -> None:
    failed: dict[str, RuledOut] = {}
    while route := await stage.route(turn, RouteQuery(model.id, (), failed, Needs(), turn.agent.usual.learner)):
        assert route.model.id not in failed, "it chose a model that has failed; return None when none is left"
        failed[route.model.id] = "unavailable"
    assert failed, "it chose no model"


async def _assembler(stage: Assembler, turn: Turn, model: Model) -> None:
    pin, room = turn.conversation.exchanges[0], message_tokens(turn.messages) + 2000
    prompt = await stage.assemble(turn, Room(model, room))
    assert (
        estimate_tokens(prompt.system) + sum(e.tokens for e in prompt.history) + message_tokens(prompt.current) <= room
    )
    assert pin in prompt.history, "it dropped a pin"
    assert prompt.current


async def _strategy(stage: ContextStrategy, turn: Turn, model: Model) -> None:
    pin, before = turn.conversation.exchanges[0], turn.conversation.tokens
    await stage.compact(turn, Room(model, before // 4))
    assert turn.conversation.tokens < before
    assert pin in turn.conversation.exchanges, "it dropped a pin"


class _Progress(list[str]):
    watched = True

    def text(self, delta: str) -> None:
        self.append(delta)

    def working(self) -> None:
        pass

    def counted(self, usage: Usage, *, final: bool) -> None:
        pass


async def _transport(stage: Transport, turn: Turn, model: Model) -> None:
    shown = _Progress()
    completion = await stage.complete(ModelRequest(model=model, messages=turn.messages, output_tokens=16), shown)
    assert "".join(shown).strip() == completion.message.text.strip(), "it streamed one text and returned another"


def _outcomes(turn: Turn, model: Model) -> list[Outcome]:
    blank = turn.new_outcome(Route(model, "checking"))
    return [structs.replace(blank, fault="timeout"), structs.replace(blank, answer=turn.text, rounds=1)]


async def _scorer(stage: Scorer, turn: Turn, model: Model) -> None:
    failed, answered = [(await stage.score(outcome)).value for outcome in _outcomes(turn, model)]
    assert 0 <= failed <= answered <= 1


async def _learner(stage: Learner, turn: Turn, model: Model) -> None:
    for outcome, score in itertools.product(_outcomes(turn, model), (None, Score(0), Score(1, "", "user", "test:ann"))):
        await stage.learn(outcome, score)
    forecast = getattr(stage, "forecast", None)
    assert forecast is None or [0 <= each.trust <= 1 for each in forecast(turn, [model])] == [True]


_CHECKS: dict[str, Callable[[Any, Turn, Model], Awaitable[None]]] = {
    check.__name__[1:]: check for check in (_classifier, _router, _assembler, _strategy, _transport, _scorer, _learner)
}


async def check_channel(
    bot: Harness, name: str, say: Callable[[str], Awaitable[object]], heard: Callable[[], str], *, linger: float = 600
) -> None:
    """`say` has a permitted user write through the platform's stand-in; `heard` is all that they have been shown.

    It watches for duplicates for `linger` seconds, so run it on the mock clock, or shorten that for a real server.
    """

    async def wait_for(text: str) -> None:
        with trio.move_on_after(max(linger, _REPLY_SECONDS)):
            while text not in heard():
                await trio.sleep(linger / 10)
        await trio.sleep(linger)

    async with bot.running():
        await _check_tables(bot.host.store)
        channel = bot.host.channels[name]
        for text in AWKWARD:
            reply = Outgoing(session=SessionKey(name, "1"), text=text)
            assert channel.split(reply) == channel.split(reply) != [], (
                "splitting must give parts, and the same each time"
            )
        bot.model.will(" ".join(f"w{n}w" for n in range(5000)))
        await say("First")
        await wait_for("w4999w")
        assert re.findall(r"w(\d+)w", heard()) == list(map(str, range(5000))), (
            "a long reply was not shown whole and once"
        )
        bot.store.problem = "the disk is full"
        await say("Second")
        await trio.sleep(min(linger, 10))
        if not channel.redelivers:  # nothing would bring the message back after a restart
            bot.store.problem = ""
            await wait_for("echo: Second")
    bot.store.problem = ""
    async with bot.running():
        await wait_for("echo: Second")
    assert heard().count("echo: Second") == 1, (
        "a message that could not be stored was acknowledged; if the platform never repeats one, unset `redelivers`"
    )
