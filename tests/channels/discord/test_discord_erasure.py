import pytest

from tests.erasing import MARK, Traces, marked_files, rows, until
from tests.standins.discord import ANN, BOT, GENERAL


@pytest.mark.parametrize("how", ["erasure", "retention"])
async def test_no_byte_of_a_persons_messages_is_left(bot, discord, how):
    traces = Traces(bot)
    bot.config += "pace = false"

    async def is_delivered():
        return discord.told() and discord.texts(GENERAL) and not await rows(bot, "SELECT 1 FROM outbox")

    async with bot.running():
        await traces.follow(f"discord:{ANN}")
        await discord.say(MARK, wait=0)
        discord.write(ANN, f"<@{BOT}> {MARK}", GENERAL)
        await until(is_delivered)
        await traces.end(how)
        assert marked_files(bot.folder) == []
