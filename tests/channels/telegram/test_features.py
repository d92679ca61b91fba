import json

import trio

from sixgate.gateway import File, HttpRequest, HttpResponse, Turn, tool
from sixgate.gateway.testing import calls, contracts
from tests.streaming import trickle

WORDS = [f"word{n} " for n in range(30)]
PRIVATE = {"id": 101, "type": "private"}


async def test_a_private_reply_streams_as_a_draft_whose_button_stops_it(bot, telegram, autojump_clock):
    trickle(bot, WORDS)
    async with bot.running():
        telegram.say("Hi")
        await trio.sleep(10)
        draft = telegram.calls["sendMessageDraft"][-1][1]
        assert (draft["text"][:11], draft["can_stop"]) == ("word0 word1", True)
        telegram.push(stopped_message_generation={"chat": PRIVATE, "draft_id": draft["draft_id"]})
        await trio.sleep(60)
    assert telegram.texts() == ["Stopped."]
    assert {"command": "new", "description": "start a fresh conversation"} in telegram.calls["setMyCommands"][0][1][
        "commands"
    ]


async def test_edits_wait_out_a_flood_and_a_crash_and_end_as_the_one_whole_reply(bot, telegram, autojump_clock):
    whole = trickle(bot, WORDS)
    telegram.faults["editMessageText"] += [None, None]
    telegram.refuse("editMessageText", 429, "Too Many Requests", retry_after=75)
    telegram.say("@six_bot hi", group=-5)
    async with bot.running():
        await trio.sleep(5)
        bot.crash()
    async with bot.running():
        await trio.sleep(200)
    assert telegram.texts(-5) == [whole]
    *_, refused, final = telegram.times("editMessageText")
    assert final - refused >= 75


async def test_a_deleted_preview_or_no_streaming_still_gives_the_reply(bot, telegram, autojump_clock):
    whole = trickle(bot, WORDS[:4])
    telegram.refuse("sendMessageDraft", 404, "Not Found")
    telegram.refuse("editMessageText", 400, "Bad Request: message to edit not found", times=5)
    for setting in ("", "stream = false"):
        bot.config += setting
        telegram.say("Hi")
        async with bot.running():
            await trio.sleep(60)
    assert telegram.texts() == ["word0", whole, whole]


async def test_two_hundred_chats_stream_at_once_within_the_flood_limits(bot, telegram, autojump_clock):
    whole, telegram.limited = trickle(bot, WORDS[:12], seconds=2), True
    for chat in range(1, 201):
        telegram.say("@six_bot hi", user=1000 + chat, group=-chat if chat % 4 else None)
    async with bot.running():
        await trio.sleep(60)
    assert [params["text"] for params in telegram.shown.values()] == [whole] * 200
    assert (telegram.throttled, bool(telegram.calls["editMessageText"])) == (0, True)


async def test_an_album_and_a_split_paste_are_one_turn_each_and_plain_text_does_not_wait(bot, telegram, autojump_clock):
    telegram.files = {name: name.encode() for name in "abc"}
    async with bot.running():
        for name, caption in zip("abc", ["@six_bot first", "", "third"], strict=True):
            telegram.say("", group=-5, photo=[{"file_id": name}], media_group_id="9", caption=caption)
            await trio.sleep(0.4)
        await trio.sleep(10)
        for piece in ("x " * 2040, "the end"):
            telegram.say(piece)
            await trio.sleep(0.2)
        await trio.sleep(10)
        telegram.say("Hi", user=102)
        await trio.sleep(0.01)
        album, paste, plain = (request.messages[-1] for request in bot.model.requests)
    assert (album.text, [image.data for image in album.images]) == ("first\n\nthird", [b"a", b"b", b"c"])
    assert (paste.text[-13:], plain.text) == ("x x \n\nthe end", "Hi")


async def test_documents_and_voice_come_in_and_files_go_out(bot, telegram, autojump_clock):
    async def transcribe(request):
        transcript = {"text": f"heard {request.form['file'].data.decode()}", "duration": 60}
        return HttpResponse(200, json.dumps(transcript).encode())

    async def report(turn: Turn) -> str:
        await turn.attach(File("a.csv", "text/csv", b"1,2"))
        return "sent"

    bot.offer(tools=[tool(report, group="file", side_effects=False)])
    bot.config += "[transcription]\nbase_url = 'http://ears.test/v1'"
    bot.http.handlers["http://ears.test/v1/audio/transcriptions"] = transcribe
    telegram.files = {"text": b"\xef\xbb\xbfhello", "zip": b"PK\0", "voice": b"Ogg"}
    async with bot.running():
        for fields in [
            {"document": {"file_id": "text", "file_name": "a.txt"}},
            {"document": {"file_id": "zip", "file_name": "a.zip"}},
            {"document": {"file_id": "huge", "file_size": 10**8}},
            {"voice": {"file_id": "voice", "duration": 60}},
        ]:
            telegram.say("", **fields)
            await trio.sleep(5)
        bot.model.will(calls(("report", {})))
        telegram.say("Report")
        await trio.sleep(5)
        assert "0.006" in await bot.admin("usage")
    assert telegram.texts()[:4] == [
        "echo: [Attached: a.txt]\nhello",
        "I could not read a.zip: it is neither text nor a kind of document that I know.",
        "I could not read that attachment: it is over my limit of 20 MB.",
        "echo: heard Ogg",
    ]
    assert telegram.calls["sendDocument"][0][1]["document"].data == b"1,2"


async def test_a_transcript_that_is_not_json_stays_out_of_the_log(bot, telegram, autojump_clock, caplog):
    async def transcribe(request):
        return HttpResponse(200, b"My diagnosis")

    bot.config += "[transcription]\nbase_url = 'http://ears.test/v1'"
    bot.http.handlers["http://ears.test/v1/audio/transcriptions"] = transcribe
    telegram.files = {"voice": b"Ogg"}
    async with bot.running():
        telegram.say("", voice={"file_id": "voice", "duration": 60})
        await trio.sleep(5)
    assert "transcription service" in caplog.text
    assert "diagnosis" not in caplog.text


async def test_an_upgraded_group_keeps_its_session_and_its_rule(bot, telegram, autojump_clock):
    bot.config = bot.config.replace('chats = ["telegram:*"]', 'chats = ["telegram:-4001"]')
    telegram.refuse("sendMessage", 400, "Bad Request: group chat was upgraded", migrate_to_chat_id=-1004001)
    for group in (-4001, -1004001):
        telegram.say(f"@six_bot in {group}", group=group)
        async with bot.running():
            await trio.sleep(10)
    assert telegram.texts(-1004001) == ["echo: in -4001", "echo: in -1004001"]
    assert len(bot.model.requests[-1].messages) == 3


async def test_a_button_approves_only_for_an_approver_and_a_thumb_rates(bot, telegram, autojump_clock):
    async def ping() -> str:
        return "pong"

    bot.offer(tools=[tool(ping, group="web")])
    bot.config += "group_sessions = 'per_member'\n[[approvals.rules]]\ndecision = 'ask'"
    bot.model.will(calls(("ping", {})))
    group = {"id": -5, "type": "supergroup"}
    async with bot.running():
        telegram.say("@six_bot ping", group=-5)
        await trio.sleep(5)
        data = next(p for _, p in telegram.sent if "reply_markup" in p)["reply_markup"]["inline_keyboard"][0][0][
            "callback_data"
        ]
        for user in (101, 1):
            assert "echo: pong" not in telegram.texts(-5)
            message = {"message_id": 2, "date": 0, "chat": group}
            telegram.push(callback_query={"id": str(user), "from": {"id": user}, "message": message, "data": data})
            await trio.sleep(10)
        [id] = [id for id, params in telegram.shown.items() if params["text"] == "echo: pong"]
        telegram.push(
            message_reaction={"chat": group, "message_id": id, "user": {"id": 102}, "new_reaction": [{"emoji": "👎"}]}
        )
        await trio.sleep(5)
        telegram.say("/why", group=-5)
        await trio.sleep(5)
    assert "Rated: 0 good, 1 bad" in telegram.texts(-5)[-1]
    assert len(telegram.calls["answerCallbackQuery"]) == 2


async def test_a_group_is_told_once_in_the_replys_topic_who_sees_a_thumb_down(bot, telegram, autojump_clock):
    group = {"id": -5, "type": "supergroup"}
    async with bot.running():
        telegram.say("@six_bot hi", group=-5, message_thread_id=7, is_topic_message=True)
        await trio.sleep(5)
        [id] = telegram.shown
        for user, emoji in ((101, "👍"), (102, "👎"), (103, "👎")):
            reaction = {"chat": group, "message_id": id, "user": {"id": user}, "new_reaction": [{"emoji": emoji}]}
            telegram.push(message_reaction=reaction)
            await trio.sleep(5)
    [(_, told)] = telegram.sent[1:]
    assert "The team will see this question and answer" in told["text"]
    assert told["message_thread_id"] == 7


async def test_listening_gives_context_with_names_and_no_reply(bot, telegram, autojump_clock):
    bot.config += "listen = true"
    telegram.say("Lunch at one", group=-5, **{"from": {"id": 102, "first_name": "Bob"}})
    telegram.say("@six_bot when?", group=-5)
    async with bot.running():
        await trio.sleep(10)
    assert telegram.texts(-5) == ["echo: when?"]
    assert bot.model.requests[0].messages[0].content == "[From Bob (telegram:102), not to you]\n\nLunch at one"


async def test_membership_gives_a_level_for_a_short_while_and_fails_closed(bot, telegram, autojump_clock):
    bot.config = (
        bot.config.replace('users = ["telegram:*"]', "groups.club.level = 'user'") + "memberships.club = ['-5']"
    )
    telegram.members[-5, 101] = "member"
    async with bot.running():
        for change in (
            lambda: None,
            lambda: telegram.refuse("getChatMember", 502, "Bad Gateway"),
            telegram.members.clear,
        ):
            change()
            telegram.say("Hi")
            await trio.sleep(61)
    assert [text[:14] for text in telegram.texts()] == ["echo: Hi", "I could not ch", "I don't know y"]


async def test_the_webhook_needs_its_secret_and_acknowledges_only_what_is_stored(bot, telegram, autojump_clock):
    bot.config += "webhook_secret = 'sixteen-letters-or-more'\n[webhooks]\nurl = 'https://bot.test/'"
    telegram.say("Hi")

    async def post(secret="sixteen-letters-or-more"):
        headers, body = {"X-Telegram-Bot-Api-Secret-Token": secret}, json.dumps(telegram.unconfirmed[0]).encode()
        request = HttpRequest("POST", "http://127.0.0.1:8641/telegram/telegram", headers, body)
        return (await bot.http.fetch(request, seconds=5)).status

    async with bot.running():
        await trio.sleep(1)
        bot.store.problem = "disk full"
        assert [await post("wröng"), await post()] == [401, 503]
        bot.store.problem = ""
        assert [await post(), await post()] == [200, 200]
        await trio.sleep(5)
    assert (telegram.texts(), telegram.calls["getUpdates"]) == (["echo: Hi"], [])
    assert telegram.calls["setWebhook"][0][1]["url"] == "https://bot.test/telegram/telegram"


async def test_it_keeps_the_channel_contract(bot, telegram, autojump_clock):
    async def say(text):
        telegram.say(text)

    await contracts.check_channel(bot, "telegram", say, lambda: " ".join(telegram.texts()))
