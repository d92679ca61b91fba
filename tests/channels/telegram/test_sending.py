import pytest
import trio

from sixgate.gateway import HttpError, HttpResponse

THREE_PARTS = "a" * 4096 + "b" * 4096 + "c"


async def run(bot, seconds=600):
    async with bot.running():
        await trio.sleep(seconds)


async def test_styles_go_as_entities_in_utf16_units_with_previews_off(bot, telegram, autojump_clock):
    bot.model.will("🦊 **🦊 Vec<u8>** [a](https://example.org)\n```c++\nx\n```")
    telegram.say("hi")
    await run(bot)
    assert telegram.sent[0][1] == {
        "chat_id": 101,
        "text": "🦊 🦊 Vec<u8> a\n\nx",
        "link_preview_options": {"is_disabled": True},
        "entities": [
            {"type": "bold", "offset": 3, "length": 10},
            {"type": "text_link", "offset": 14, "length": 1, "url": "https://example.org"},
            {"type": "pre", "offset": 17, "length": 1, "language": "c++"},
        ],
    }


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [("🦊" * 2500, "🦊" * 2500), (f"```json\n{'x' * 9000}\n```", "x" * 9000), ("`a`," * 300, "a," * 300)],
    ids=["emoji", "code", "many styles"],
)
async def test_long_replies_arrive_whole(bot, telegram, autojump_clock, markdown, shown):
    bot.model.will(markdown)
    telegram.say("hi")
    await run(bot)
    assert "".join(telegram.texts()) == shown


async def test_only_the_part_with_refused_styles_goes_plain_and_it_keeps_its_links(bot, telegram, autojump_clock):
    bot.model.will("**Vec<u8> & [a**b](https://example.org)\n\n**" + "x" * 4090 + "**")
    telegram.refuse("sendMessage", 400, "Bad Request: can't parse entities")
    telegram.say("hi")
    await run(bot)
    first, second = (params for _, params in telegram.sent)
    assert first["text"].strip() == "**Vec<u8> & a**b (https://example.org)"
    assert "entities" not in first and "entities" in second


async def test_a_flood_wait_covers_its_chats_messages_and_typing_and_no_other(bot, telegram, autojump_clock):
    bot.config += "pace = false"
    bot.model.will("**one**")
    telegram.refuse("sendMessage", 429, "Too Many Requests", retry_after=75)
    async with bot.running():
        telegram.say("@six_bot one", group=-5)
        await trio.sleep(1)
        bot.model.delay = 10
        telegram.say("@six_bot two", group=-5, message_thread_id=7, is_topic_message=True)
        telegram.say("three")
        await trio.sleep(100)
    assert telegram.times("sendMessage", -5) == [0, 75, 75]
    assert telegram.times("sendChatAction", -5) == []
    assert telegram.times("sendMessage", 101) == [11]
    assert any("entities" in params for _, params in telegram.sent)  # not mistaken for refused styles


@pytest.mark.parametrize(("setting", "times"), [("", [0, 1, 2]), ("pace = false", [0, 0, 0])])
async def test_parts_are_paced_unless_that_is_turned_off(bot, telegram, autojump_clock, setting, times):
    bot.config += setting
    bot.model.will(THREE_PARTS)
    telegram.say("hi")
    await run(bot)
    assert telegram.times("sendMessage") == times


async def test_a_group_gets_twenty_messages_a_minute(bot, telegram, autojump_clock):
    bot.model.will("x" * 4096 * 21)
    telegram.say("@six_bot hi", group=-5)
    await run(bot)
    assert telegram.times("sendMessage") == [*range(20), 60]


async def test_a_crowd_gets_thirty_messages_a_second(bot, telegram, autojump_clock):
    for user in range(1, 41):
        telegram.say("hi", user=user)
    await run(bot)
    assert telegram.times("sendMessage") == [0] * 30 + [1] * 10


async def test_an_outage_in_mid_reply_repeats_and_loses_nothing(bot, telegram, autojump_clock):
    bot.model.will(THREE_PARTS)
    refused = HttpError("connection refused", maybe_received=False)
    telegram.faults["sendMessage"] += [None, *[HttpResponse(502, b"<html>"), refused] * 4]
    telegram.refuse("sendMessage", 500, "Internal Server Error", times=4)
    telegram.say("hi")
    await run(bot)
    assert "".join(telegram.texts()) == THREE_PARTS


async def test_a_send_that_is_never_answered_is_tried_only_a_few_times(bot, telegram, autojump_clock):
    telegram.faults["sendMessage"] += [trio.sleep_forever] * 10
    telegram.say("hi")
    await run(bot)
    assert len(telegram.calls["sendMessage"]) == 3


async def test_a_reply_resumes_at_its_next_part_after_a_crash(bot, telegram, autojump_clock):
    bot.model.will(THREE_PARTS)
    telegram.say("hi")
    telegram.faults["sendMessage"] += [None, trio.sleep_forever]
    async with bot.running():
        await trio.sleep(5)
        bot.crash()
    assert len(telegram.sent) == 1
    await run(bot)
    assert "".join(telegram.texts()) == THREE_PARTS


async def test_a_blocked_bot_does_not_retry_and_works_once_unblocked(bot, telegram, autojump_clock):
    telegram.refuse("sendMessage", 403, "Forbidden: bot was blocked by the user")
    async with bot.running():
        for text in ("one", "two"):
            telegram.say(text)
            await trio.sleep(100)
    assert telegram.texts() == ["echo: two"]


@pytest.mark.parametrize(("delay", "signs"), [(1, []), (10, [1.5, 5.5, 9.5])])
async def test_the_typing_sign_shows_only_while_a_reply_is_slow(bot, telegram, autojump_clock, delay, signs):
    bot.model.delay = delay
    telegram.faults["sendChatAction"].append(HttpError("reset"))
    telegram.say("hi")
    await run(bot)
    assert telegram.times("sendChatAction") == signs


async def test_a_crowds_previews_wait_their_turn_and_hold_up_no_reply(bot, telegram, autojump_clock):
    bot.model.delay = 10
    users = range(101, 131)
    for method in ("sendChatAction", "sendMessageDraft"):
        telegram.faults[method] += [trio.sleep_forever] * len(users)
    for user in users:
        telegram.say("hi", user)
    await run(bot)
    previews = telegram.times("sendChatAction") + telegram.times("sendMessageDraft")
    assert sum(time < 5 for time in previews) == 16
    assert all(telegram.texts(user) == ["echo: hi"] for user in users)


async def test_a_group_reply_goes_to_its_topic_and_points_at_its_question(bot, telegram, autojump_clock):
    for topic in (7, 1):
        telegram.say("@six_bot hi", group=-5, message_thread_id=topic, is_topic_message=True)
    telegram.say("@six_bot hi", group=-6, message_thread_id=310)
    await run(bot)
    threads = {params["reply_parameters"]["message_id"]: params.get("message_thread_id") for _, params in telegram.sent}
    assert threads == {1: 7, 2: None, 3: None}
