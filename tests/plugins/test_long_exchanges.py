"""All of a long exchange can be found, and a hit shows the part that matched."""

import pytest

from sixgate.plugins.memory import upkeep
from tests.erasing import rows

WORDS = [f"node{number}" for number in range(15_000)]
PASTE = " ".join([*WORDS[:7500], "The pelican costs 77 euros.", *WORDS[7500:]])


@pytest.fixture
def bot(bot):
    bot.config = 'models."test/model".context_tokens = 1_000_000\npermissions.levels.user.context_tokens = 1_000_000'
    return bot


async def paste(bot):
    bot.model.will("Noted.")
    assert await bot.ask(PASTE) == "Noted."
    await bot.ask("/new")


async def found(bot, query):
    return await bot.host.memory.search(query, owner="test:ann")


@pytest.mark.parametrize("word", ["node3", "node4500", "pelican", "node14999"])
async def test_any_word_finds_the_exchange_once(bot, word):
    async with bot.running():
        await paste(bot)
        assert [word in hit.text for hit in await found(bot, word)] == [True]


async def test_the_model_is_shown_the_part_that_matched(bot):
    async with bot.running():
        await paste(bot)
        assert "costs 77 euros" in (await bot.use("search_memory", query="pelican")).text


async def test_an_exchange_that_an_earlier_version_indexed_in_part_is_indexed_again(bot):
    async with bot.running():
        await paste(bot)
        await found(bot, "pelican")
        await bot.store.run(upkeep.memory_tables.remove_passages, "position > 0")
        await rows(bot, "UPDATE shelves SET outdated = 1")
        await bot.store.run(upkeep.renew_terms, 0)
        assert len(await found(bot, "pelican")) == 1
