import msgspec
import pytest
import trio

from sixgate.channels.discord import inbound, objects
from sixgate.gateway import Button, File, SessionKey
from tests.standins.discord import ANN, BOB, BOT, FORUM, GENERAL, GUILD, OWNER, SUPPRESS_EMBEDS, VOICE, Permission
from tests.streaming import trickle

MENTION = f"<@{BOT}> "
POST = "POST /channels/{}/messages"


async def test_in_a_channel_only_mentions_and_replies_are_answered(bot, discord, autojump_clock):
    discord.add_user("77", bot=True)
    async with bot.running():
        await discord.say("chatter", GENERAL)
        await discord.say(f"{MENTION}noted", GENERAL, "77")
        question = await discord.say(f"{MENTION}ask <@{BOB}>", GENERAL)
        await discord.say("more", GENERAL, reply_to=discord.sent(GENERAL)[0])
    assert discord.texts(GENERAL) == ["echo: ask `@bob`", "echo: > echo: ask `@bob`\n\nmore"]
    assert discord.sent(GENERAL)[0]["message_reference"]["message_id"] == question["id"]


async def test_the_bots_own_role_counts_as_a_mention(bot, discord, autojump_clock):
    role = discord.add_role("sixgate")
    discord.roles[role]["tags"] = {"bot_id": BOT}
    async with bot.running():
        await discord.say(f"<@&{role}> hi", GENERAL)
    assert discord.texts(GENERAL) == ["echo: hi"]


async def test_a_thread_has_its_parents_rights(bot, discord, autojump_clock):
    served = discord.add_thread(GENERAL, "Here")
    other = discord.add_thread(discord.add_channel("other"), "There")
    async with bot.running():
        for thread in (served, other):
            await discord.say(f"{MENTION}hi", thread)
    assert (discord.texts(served), len(bot.model.requests)) == (["echo: hi"], 1)


async def test_in_a_forum_post_whoever_called_the_bot_goes_on_unnamed(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        thread = discord.post(BOB, "Red build", "It fails")["id"]
        for text, user in [(f"{MENTION}why", ANN), ("more", ANN), ("chatter", BOB)]:
            await discord.say(text, thread, user)
    assert discord.texts(thread) == ["echo: why", "echo: more"]
    assert f"Title: Red build\n> discord:{BOB} (bob): It fails" in bot.model.requests[0].messages[0].notes


async def test_a_reply_notifies_nobody_and_shows_no_embeds(bot, discord, autojump_clock):
    bot.model.will(f"@everyone <@{BOB}> https://example.org/a_b")
    async with bot.running():
        await discord.say(f"{MENTION}hi", GENERAL)
    [message] = discord.sent(GENERAL)
    assert (discord.pinged, message["flags"]) == ([], SUPPRESS_EMBEDS)
    assert message["content"].endswith("https://example.org/a_b")


async def test_a_send_whose_answer_was_lost_is_shown_once(bot, discord, autojump_clock):
    discord.fail(POST, after=True)
    async with bot.running():
        await discord.say("hi", wait=60)
    assert (discord.told(), len(discord.calls[POST])) == (["echo: hi"], 2)


async def test_a_long_reply_keeps_within_its_bucket(bot, discord, autojump_clock):
    bot.model.will("word " * 4700)
    async with bot.running():
        await discord.say("hi", wait=60)
    assert (len(discord.told()), discord.throttled) == (12, 0)


@pytest.mark.parametrize("scope", ["shared", "global"])
async def test_a_429_is_waited_out(bot, discord, autojump_clock, scope):
    discord.throttle(POST, 20.5, scope)
    async with bot.running():
        await discord.say("hi", wait=20)
        assert len(discord.calls[POST]) == 1
        await trio.sleep(20)
    assert discord.told() == ["echo: hi"]


async def test_a_reply_is_sent_where_the_bot_may_not_read_history(bot, discord, autojump_clock):
    discord.deny(GENERAL, Permission.READ_MESSAGE_HISTORY)
    async with bot.running():
        await discord.say(f"{MENTION}hi", GENERAL)
    assert discord.texts(GENERAL) == ["echo: hi"]


async def test_a_slow_replys_preview_becomes_the_reply(bot, discord, autojump_clock):
    trickle(bot, ["word "] * 10)
    async with bot.running():
        await discord.say("hi", wait=60)
    assert discord.told() == [" ".join(["word"] * 10)]
    assert discord.typing
    assert discord.calls["PATCH /channels/{}/messages/{}"]


async def test_a_slash_command_is_answered_in_its_place(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        command = discord.run_command(ANN, "timezone", GENERAL, text="Europe/Madrid")
        await trio.sleep(90)
    assert discord.sent(GENERAL) == [command.original]
    assert "Europe/Madrid" in command.original["content"]


async def test_a_personal_slash_command_is_answered_for_its_sender_alone(bot, discord, autojump_clock):
    discord.closed_dms.add(ANN)
    async with bot.running():
        await trio.sleep(1)
        discord.run_command(ANN, "memory", GENERAL)
        await trio.sleep(5)
    [answer] = discord.private_texts(GENERAL)
    assert (discord.texts(GENERAL), "Memories that I keep about you" in answer) == ([answer], True)


async def test_linking_by_slash_command_in_a_channel_gives_the_code_privately(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        discord.run_command(ANN, "link", GENERAL)
        await trio.sleep(5)
    [answer] = discord.private_texts(GENERAL)
    assert (discord.texts(GENERAL), "/link " in answer) == ([answer], True)


@pytest.mark.parametrize("name", ["bad", "forget", "pair", "reply", "takeover"])
async def test_a_channel_does_not_see_a_confidential_slash_command(bot, discord, autojump_clock, name):
    async with bot.running():
        await trio.sleep(1)
        discord.run_command(OWNER, name, GENERAL, text="everything")
        await trio.sleep(5)
    [answer] = discord.private_texts(GENERAL)
    assert answer
    assert discord.texts(GENERAL) == [answer]


async def test_a_slash_command_that_gets_no_reply_does_not_think_for_ever(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say(f"/ban discord:{ANN}", user=OWNER)
        command = discord.run_command(ANN, "new", GENERAL)
        await trio.sleep(90)
    assert (command.answer_type, discord.texts(GENERAL)) == (5, [])


async def test_a_slash_command_in_a_channel_that_is_not_served_says_so_privately(bot, discord, autojump_clock):
    other = discord.add_channel("other")
    served_thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await trio.sleep(1)
        discord.run_command(ANN, "help", other)
        discord.run_command(ANN, "help", served_thread)
        await trio.sleep(5)
    assert discord.texts(other) == discord.private_texts(other) == ["I do not answer in this channel."]
    assert "/help" in discord.texts(served_thread)[0]


async def test_a_button_runs_its_command(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        chat = await bot.host.post.private_chat(f"discord:{ANN}")
        await bot.host.post.tell(chat, "Lost?", once="a", buttons=[Button(label="Help", command="/help")])
        await trio.sleep(1)
        press = discord.press(discord.sent(discord.dm(ANN))[0], "Help")
        await trio.sleep(5)
    assert (press.answer_type, "/stop" in discord.told()[1]) == (6, True)


async def test_a_thumb_rates_the_reply(bot, discord, autojump_clock, monkeypatch):
    ratings = []

    async def rate(session, sender, shown_as, *, good, private):
        ratings.append((session.chat, sender, shown_as, good))

    thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await discord.say(f"{MENTION}hi", thread)
        monkeypatch.setattr(bot.host.post.buses["discord"], "rate", rate)
        [reply] = discord.sent(thread)
        discord.react(reply, "👎")
        await trio.sleep(1)
    assert ratings == [(GENERAL, f"discord:{ANN}", reply["id"], False)]


async def test_a_role_lets_its_members_in_until_it_is_taken_away(bot, discord, autojump_clock):
    role = discord.add_role("support")
    discord.set_roles(ANN, role)
    bot.config = bot.config.replace('users = ["discord:*"]', "")
    bot.config += f'memberships.support = ["{GUILD}:{role}"]\n[permissions.groups.support]\nlevel = "user"'
    async with bot.running():
        await discord.say("in", wait=90)
        await discord.say("out", user=BOB)
        discord.set_roles(ANN)
        await discord.say("out")
    assert (discord.told()[0], len(bot.model.requests)) == ("echo: in", 1)


async def test_a_file_is_read(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("Read it", files={"notes.txt": b"The code is 4711."})
    assert "4711" in str(bot.model.requests[0].messages)


async def test_a_voice_message_is_a_recording(bot, discord, autojump_clock):
    channel = bot.build().host.channels["discord"]
    file = discord.attach(discord.dm(ANN), "voice-message.ogg", b"OggS") | {"duration_secs": 2.5}
    message = msgspec.convert(discord.write(ANN, "", attachments=[file], flags=VOICE), objects.Message)
    [recording] = inbound.attachments(message, "trusted")
    assert (recording.media_type, recording.seconds) == ("audio/ogg", 2.5)
    assert await channel.download(recording, 100) == b"OggS"


async def test_a_file_is_sent(bot, discord, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        file = File(name="a.csv", media_type="text/csv", data=b"1,2")
        await bot.host.post.send(SessionKey("discord", GENERAL), "Here", once="a", person="discord:1", files=[file])
        await trio.sleep(5)
    [attachment] = discord.sent(GENERAL)[1]["attachments"]
    assert (attachment["filename"], discord.files[attachment["id"]]) == ("a.csv", b"1,2")


async def test_a_forward_is_outside_text_and_no_command(bot, discord, autojump_clock, origins):
    async with bot.running():
        await discord.say("", message_snapshots=[{"message": {"content": "/new"}}])
    assert [(each.provenance, each.text) for each in origins] == [("outside", "[Forwarded from someone unnamed]\n/new")]


async def test_a_sticker_gets_a_notice(bot, discord, autojump_clock):
    async with bot.running():
        await discord.say("", sticker_items=[{"id": "5"}])
    assert discord.told() == ["I cannot read that sticker. Please send text."]


async def test_an_edit_corrects_a_message_that_has_no_answer_yet(bot, discord, autojump_clock):
    trickle(bot, ["word "] * 10)
    async with bot.running():
        discord.edit(await discord.say("Lisbn", wait=1), "Lisbon")
        await trio.sleep(60)
    assert "Lisbon" in str(bot.model.requests[-1].messages)


@pytest.mark.parametrize("chat", [GENERAL, FORUM])
async def test_the_bot_opens_a_thread_and_hears_all_that_is_said_there(bot, discord, autojump_clock, chat):
    async with bot.running():
        await trio.sleep(1)
        thread = await bot.host.post.open_thread(SessionKey("discord", chat), "Ann needs help", label="case")
        await discord.say("hello", thread)
    assert (discord.channels[thread]["parent_id"], discord.texts(thread)[-1]) == (chat, "echo: hello")


async def test_without_the_content_intent_mentions_are_still_answered(bot, discord, autojump_clock):
    discord.enabled_intents = 0
    thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await discord.say(f"{MENTION}hi", thread)
        await discord.say("unseen", thread)
    assert discord.texts(thread) == ["echo: hi"]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda d: None, []),
        (lambda d: setattr(d, "enabled_intents", 0), ["Message Content Intent"]),
        (
            lambda d: d.deny(GENERAL, Permission.ATTACH_FILES),
            ["#general the bot lacks permissions; give its role Attach"],
        ),
        (lambda d: d.deny(FORUM, Permission.VIEW_CHANNEL), ["View Channel"]),
    ],
)
async def test_doctor_names_a_missing_intent_or_permission(bot, discord, autojump_clock, fault, named):
    fault(discord)
    channel = bot.build().host.channels["discord"]
    await channel.connect()
    assert all(words in problem for words, problem in zip(named, await channel.diagnose(), strict=True))


async def call_into_thread(bot, discord, length):
    """What the model read of a thread with this many messages, and what the bot wrote there."""
    thread = discord.add_thread(GENERAL, "Plans")
    async with bot.running():
        await trio.sleep(1)
        for number in range(length):
            discord.write(BOB, f"note {number}.", thread)
        await discord.say(f"{MENTION}sum up", thread, wait=10)
    return str(bot.model.requests[0].messages[0].notes), " ".join(discord.texts(thread))


async def test_a_thread_of_many_short_messages_is_read_whole(bot, discord, autojump_clock):
    read, written = await call_into_thread(bot, discord, 130)
    assert [read.count(f"note {number}.") for number in range(130)] == [1] * 130
    assert "long" not in written


async def test_of_a_long_thread_both_ends_are_read_and_the_sender_is_told(bot, discord, autojump_clock):
    read, written = await call_into_thread(bot, discord, 700)
    assert [f"note {number}." in read for number in (0, 350, 699)] == [True, False, True]
    assert "I read only the start and the end" in written
