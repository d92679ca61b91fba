import pytest

from tests.erasing import MARK, Traces, marked_files, rows, until
from tests.standins.discord import ANN, BOB, BOT, GENERAL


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


@pytest.mark.parametrize("name", ["notes.txt", "photo.png"])
@pytest.mark.parametrize("how", ["reply", "thread"])
async def test_a_file_that_another_member_brought_in_is_erased_with_its_author(bot, discord, how, name):
    traces = Traces(bot)
    bot.config += "pace = false\n[models.'test/model']\nvision = true"
    bot.model.otherwise = "Yes."

    async with bot.running():
        await until(lambda: discord.sessions)
        theirs = discord.write(ANN, "", GENERAL, files={name: f"Line one\n{MARK}".encode()})
        if how == "reply":
            place = GENERAL
            discord.write(BOB, f"<@{BOT}> Is that so?", place, reply_to=theirs)
        else:
            place = discord.add_thread(GENERAL, "Notes", id=theirs["id"])
            discord.write(BOB, f"<@{BOT}> Is that so?", place)
        await until(lambda: discord.texts(place))
        assert marked_files(traces.folder)
        await bot.admin(f"forget discord:{ANN}")
        assert marked_files(bot.folder) == []
        assert "Is that so?" in repr(await rows(bot, "SELECT messages FROM exchanges"))
