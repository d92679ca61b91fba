import itertools
import json
import logging

import pytest
import trio

from sixgate.gateway import ConfigError, HttpError, HttpRequest, HttpResponse


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


async def health(bot):
    response = await bot.http.fetch(HttpRequest("GET", f"http://127.0.0.1:{bot.gateway.port}/readyz"), seconds=1)
    return json.loads(response.body)["channels"]["telegram"]


async def test_a_message_is_answered_and_acknowledged(bot, telegram, autojump_clock):
    async with bot.running():
        telegram.say("hi")
        await trio.sleep(1)
    assert telegram.texts() == ["echo: hi"]
    assert telegram.unconfirmed == []


async def test_nothing_is_acknowledged_until_it_is_stored(bot, telegram, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        bot.store.problem = "the disk is full"
        telegram.say("hi")
        await trio.sleep(300)
        assert len(telegram.unconfirmed) == 1
        bot.store.problem = ""
        await trio.sleep(60)
    assert telegram.texts() == ["echo: hi"]


async def test_an_update_that_comes_again_after_a_restart_is_answered_once(bot, telegram, autojump_clock):
    telegram.say("hi")
    [update] = telegram.unconfirmed
    for _ in range(2):
        telegram.unconfirmed = [update]
        async with bot.running():
            await trio.sleep(5)
    assert telegram.texts() == ["echo: hi"]


async def test_update_numbers_may_start_anew_after_a_silence(bot, telegram, autojump_clock):
    async with bot.running():
        telegram.say("one")
        await trio.sleep(100)
        telegram.update_ids = itertools.count(41)
        telegram.faults["getUpdates"].append(HttpError("reset"))
        await trio.sleep_until(telegram.times("getUpdates")[-1] + 30.1)  # between two polls
        telegram.say("two")
        await trio.sleep(5)
    assert telegram.texts() == ["echo: one", "echo: two"]


async def test_another_bots_token_starts_afresh(bot, telegram, autojump_clock):
    async with bot.running():
        telegram.say("one")
        await trio.sleep(5)
    bot.config = bot.config.replace("111:", "222:")
    telegram.token = telegram.token.replace("111:", "222:")
    telegram.update_ids, telegram.message_ids = itertools.count(41), itertools.count(1)
    async with bot.running():
        telegram.say("two")
        await trio.sleep(5)
    assert telegram.texts() == ["echo: one", "echo: two"]


async def test_odd_updates_cost_their_neighbours_nothing(bot, telegram, autojump_clock, caplog):
    telegram.say("before", user=1)
    telegram.say(["wrong type"], user=2)
    telegram.say("half \ud83e, whole 🦊", user=3)
    telegram.push(unheard_of={"a": 1})
    telegram.say("after", user=4)
    telegram.push(message=7)
    async with bot.running():
        await trio.sleep(5)
    assert [telegram.texts(user) for user in (1, 2, 3, 4)] == [
        ["echo: before"],
        [],
        ["echo: half \ufffd, whole 🦊"],
        ["echo: after"],
    ]
    assert len([line for line in warnings(caplog) if "malformed" in line]) == 2
    assert telegram.unconfirmed == []


@pytest.mark.parametrize("result", [b"[]", b'[null, {"update_id": "x"}]', b"7", b"<html>"])
async def test_useless_answers_do_not_make_the_poll_spin(bot, telegram, autojump_clock, result):
    telegram.faults["getUpdates"] += [HttpResponse(200, b'{"ok": true, "result": %s}' % result)] * 100
    async with bot.running():
        await trio.sleep(9.5)
    assert 2 < len(telegram.calls["getUpdates"]) <= 10


@pytest.mark.parametrize(
    ("description", "advice"),
    [
        ("Conflict: terminated by other getUpdates request", "another program is polling"),
        ("Conflict: can't use getUpdates method while webhook is active", "deleteWebhook"),
    ],
)
async def test_a_conflict_is_explained_once_and_outlasted(bot, telegram, autojump_clock, caplog, description, advice):
    telegram.refuse("getUpdates", 409, description, times=6)
    telegram.say("hi")
    async with bot.running():
        await trio.sleep(90)
    assert telegram.texts() == ["echo: hi"]
    assert telegram.sent[0][0] > 35
    [line] = warnings(caplog)
    assert advice in line


async def test_a_flood_wait_on_the_poll_is_obeyed(bot, telegram, autojump_clock):
    telegram.refuse("getUpdates", 429, "Too Many Requests", retry_after=75)
    async with bot.running():
        await trio.sleep(80)
    assert telegram.times("getUpdates") == [0, 75]


async def test_polls_that_hang_are_replaced_and_show_in_the_health(bot, telegram, autojump_clock):
    bot.config += "[http]\nport = 8640"
    telegram.faults["getUpdates"] += [trio.sleep_forever] * 3
    telegram.say("hi")
    async with bot.running():
        await trio.sleep(100)
        assert await health(bot) == "stalled"
        await trio.sleep(30)
        assert await health(bot) == "ok"
    assert telegram.texts() == ["echo: hi"]


@pytest.mark.parametrize("method", ["getMe", "getUpdates"])
async def test_a_revoked_token_says_so_and_is_not_tried_again(bot, telegram, autojump_clock, caplog, method):
    telegram.refuse(method, 401, "Unauthorized")
    async with bot.running():
        await trio.sleep(600)
    assert len(telegram.calls[method]) == 1
    assert "@BotFather" in caplog.text


async def test_the_token_stays_out_of_the_log_when_a_server_quotes_it(bot, telegram, autojump_clock, caplog):
    caplog.set_level(logging.DEBUG)
    for method in ("getMe", "getUpdates", "sendMessage"):
        telegram.faults[method].append(HttpResponse(404, f"no route to /bot{telegram.token}/".encode()))
        telegram.refuse(method, 500, f"failed at /bot{telegram.token}/")
    telegram.say("hi")
    async with bot.running():
        await trio.sleep(60)
    assert telegram.texts() == ["echo: hi"]
    assert "failed at" in caplog.text and "canary" not in caplog.text


async def test_a_mistyped_token_is_refused_without_being_shown(bot, telegram, autojump_clock):
    bot.config = bot.config.replace("111:", "bot111:")
    with pytest.raises(ConfigError, match="BotFather") as refusal:
        bot.build()
    assert "canary" not in str(refusal.value)


async def test_a_voice_message_gets_a_sentence_and_no_model_call(bot, telegram, autojump_clock):
    bot.config = bot.config.replace('users = ["telegram:*"]', 'users = ["telegram:101"]')
    telegram.files["x"] = b"Ogg"
    telegram.say("", voice={"file_id": "x"})
    telegram.say("", user=999, voice={"file_id": "x"})
    async with bot.running():
        await trio.sleep(5)
    assert telegram.texts() == [
        "I could not read that attachment: I am not set up to listen to recordings, so please type it."
    ]
    assert not any("not read" in text for text in telegram.texts(999))
    assert not bot.model.requests
