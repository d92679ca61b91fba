"""The team gets all that a user wrote, or else the user is told."""

import pytest

from sixgate.gateway import Attachment
from sixgate.plugins.handoff import Handoffs
from tests.plugins.handoff.test_handoff import TEAM, say, shown


@pytest.fixture
def bot(bot):
    bot.config = TEAM
    return bot


def team_files(bot):
    return [file.data.decode() for reply, _ in bot.channel.sent if reply.session.chat == "team" for file in reply.files]


async def test_a_long_message_reaches_the_team_whole(bot, autojump_clock):
    text = f"{'before ' * 3000}Order 77{' after' * 3000}"
    async with bot.running():
        await say(bot, "/human")
        await say(bot, text)
        lines = await bot.host.shared(Handoffs).transcript("test:mod", "test:ann")
    assert set(team_files(bot)) == {text}
    assert lines[-1].text == text
    assert len(shown(bot, "team")) < 17_000


async def test_a_long_question_from_before_the_handoff_reaches_the_team_whole(bot, autojump_clock):
    text = f"{'before ' * 200}Order 77{' after' * 200}"
    async with bot.running():
        await say(bot, text)
        await say(bot, "/human")
    assert set(team_files(bot)) == {text}


async def test_a_short_message_comes_without_a_file(bot, autojump_clock):
    async with bot.running():
        await say(bot, "Hello")
        await say(bot, "/human")
        await say(bot, "Order 77")
    assert team_files(bot) == []


async def test_a_user_is_told_of_a_file_that_did_not_reach_the_team(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "See this", attachments=(Attachment("film", "video/mp4", size=2**30),))
    assert shown(bot, "ann").count("did not reach the team") == 1
