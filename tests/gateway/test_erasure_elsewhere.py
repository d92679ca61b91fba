"""Erasure reaches the copies of a person's words in other people's chats, and in other daemons' memory."""

import pytest
import trio

from sixgate.gateway import DeliveryError
from tests.erasing import MARK, rows, until
from tests.gateway.test_stores import pair, started_at_once  # noqa: F401 (`pair` is a fixture)


def refuse_sends_to(bot, chat, *, permanent=True):
    send = bot.channel.send

    async def refusing(reply, part):
        if reply.session.chat == chat:
            raise DeliveryError("403", permanent=permanent)
        return await send(reply, part)

    bot.channel.send = refusing


async def undelivered(bot):
    return repr(await rows(bot, "SELECT reply FROM outbox UNION ALL SELECT content FROM set_aside"))


@pytest.mark.parametrize("permanent", [True, False])
@pytest.mark.parametrize("caller", ["ann", "bob"])
async def test_a_handoff_that_has_not_reached_the_team_goes_with_anyone_it_quotes(
    bot, autojump_clock, caller, permanent
):
    bot.config = 'handoff.chat = "test:team"'
    refuse_sends_to(bot, "team", permanent=permanent)
    async with bot.running():
        await bot.ask(MARK, "ann", "club")
        await bot.ask("/human", caller, "club")
        await trio.sleep(5)
        assert MARK in await undelivered(bot)
        await bot.admin("forget test:ann")
        assert MARK not in await undelivered(bot)


async def test_the_teams_reply_is_not_kept_in_the_teams_chat_to_be_retried(bot, autojump_clock):
    bot.config = 'handoff.chat = "test:team"'
    async with bot.running():
        await bot.ask("/human")
        await trio.sleep(5)
        [opening] = [str(n) for n, (reply, _) in enumerate(bot.channel.sent, 1) if reply.session.chat == "team"]
        await bot.send(MARK, "owner", "team", reply_to=opening)
        await trio.sleep(5)
        await bot.ask("/retry", "owner", "team")
        assert MARK not in repr(await rows(bot, "SELECT * FROM turns"))
    assert MARK in bot.channel.texts("ann")[-1]
    assert not bot.model.requests


@pytest.mark.parametrize("command", ["/retry", "/human"])
async def test_another_members_command_makes_no_lasting_copy(bot, autojump_clock, command):
    bot.config = 'handoff.chat = "test:team"'
    async with bot.running():
        await bot.ask(MARK, "ann", "club")
        await bot.ask(command, "owner", "club")
        await trio.sleep(5)
        await bot.admin("reviews")  # which takes in the hand-offs
        await bot.admin("forget test:ann")
        assert not [name for name in bot.store.tables if MARK in repr(await rows(bot, f"SELECT * FROM {name}"))]


async def test_a_personal_answer_that_could_not_be_sent_privately_is_erased(bot, autojump_clock):
    refuse_sends_to(bot, "ann")
    async with bot.running():
        await bot.host.memory.commit("test:ann", "fact", MARK, "test:ann")
        await bot.ask("/remind 2h " + MARK, group="club")
        await bot.ask("/schedules", group="club")
        await bot.ask("/memory", group="club")
        await trio.sleep(5)
        assert MARK in await undelivered(bot)
        await bot.admin("forget test:ann")
        assert MARK not in await undelivered(bot)


async def test_someone_whose_id_begins_with_an_erased_persons_is_spared(bot, autojump_clock):
    async with bot.running():
        await bot.ask("Hi", "ann:8448")
        await bot.admin("forget test:ann")
        assert await bot.host.sessions.listed(owner="test:ann:8448")


@pytest.mark.parametrize("group", ["", "club"])
async def test_another_daemon_does_not_answer_from_its_copy_of_the_conversation(pair, group):  # noqa: F811
    async with started_at_once(pair) as (a, b):
        await a.ask(MARK, group=group)
        await until(lambda: rows(a, "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM outbox)"))
        await b.admin("forget test:ann")
        await a.ask("What was said?", "bob" if group else "ann", group)
    assert MARK not in repr(a.model.requests[-1])


async def test_another_daemons_learner_drops_an_erased_persons_verdicts(pair):  # noqa: F811
    config = 'agents.default.model = "auto"\nmodels."test/model".price = { input = 1, output = 1 }'
    async with started_at_once(pair, config) as (a, b):
        agent = a.host.agents["default"]

        def trust():
            [forecast] = agent.stages("chat").learner.forecast(turn, a.host.models.all()[:1])
            return forecast.trust

        turn = a.host.turns.own(agent, "Hi")
        turn.classification = await agent.classifier.classify(turn)
        await a.ask("Hi")
        await a.ask("/good")
        await until(trust)
        await b.admin("forget test:ann")
        await until(lambda: not trust())
        assert await rows(a, "SELECT * FROM bandit_verdicts") == []
