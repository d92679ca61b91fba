"""Whoever asks is told when only a part of a quote or a thread was read."""

import pytest

from sixgate.gateway import SessionKey

TOLD = "only the start and the end"


@pytest.mark.parametrize(("words", "is_told"), [(100, False), (2000, True)])
async def test_the_sender_is_told_that_a_quote_was_cut(bot, words, is_told):
    async with bot.running():
        bot.model.will("Yes.")
        assert (TOLD in await bot.ask("Is this right?", quote="word " * words)) == is_told


async def test_nothing_is_said_of_a_quoted_answer_that_the_model_still_has(bot):
    answer = "word " * 2000
    async with bot.running():
        bot.model.will(answer, "Yes.")
        await bot.ask("Write a lot")
        assert await bot.ask("Is this right?", quote=answer, reply_to="1") == "Yes."


@pytest.mark.parametrize(("lines", "is_told"), [(10, False), (1000, True)])
async def test_the_sender_is_told_that_a_thread_was_cut(bot, lines, is_told):
    async def said_before(message):
        return "\n".join(["test:bob: Some words"] * lines)

    async with bot.running():
        bot.channel.said_before = said_before
        bot.model.will("Yes.")
        reply = await bot.ask("Sum it up", group="club", session=SessionKey("test", "club", "7"))
    assert (TOLD in reply) == is_told
