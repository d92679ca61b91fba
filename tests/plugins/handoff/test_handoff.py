import pytest
import trio

from sixgate.gateway import Attachment, ConfigError, Refused, SessionKey
from sixgate.gateway.testing import calls
from sixgate.plugins.handoff import Handoffs

TEAM = """
permissions.moderators = ["test:mod", "test:max"]
permissions.levels.user.messages_per_minute = 100
handoff = { chat = "test:team", hours = "9 to 5" }
"""


@pytest.fixture
def bot(bot):
    bot.config = TEAM
    return bot


async def say(bot, text, sender="ann", group="", **fields):
    await bot.send(text, sender, group, **fields)
    await trio.sleep(5)


def shown(bot, chat):
    return "\n".join(bot.channel.texts(chat))


def id_of(bot, words):
    """The platform's id of the last message in the team's chat that has these words."""
    sent = enumerate(bot.channel.sent, 1)
    return [str(n) for n, (reply, part) in sent if words in part and reply.session.chat == "team"][-1]


async def test_the_team_gets_the_name_the_last_exchange_and_each_message(bot, autojump_clock):
    async with bot.running():
        bot.model.will("No refunds.")
        await say(bot, "Can I get a refund?")
        await say(bot, "/human", sender_name="Ann Lee")
        await say(bot, "Order 77")
    for words in ("Ann Lee (test:ann)", "Can I get a refund?", "No refunds.", "Order 77"):
        assert words in shown(bot, "team")
    assert len(bot.model.requests) == 1


async def test_a_task_that_falls_due_in_a_handoff_runs_after_it(bot, autojump_clock):
    async with bot.running():
        await bot.admin("schedules add --when 2m --to test:ann --text Work --ask")
        await say(bot, "/human")
        await trio.sleep(300)
        assert not bot.model.requests
        await say(bot, "/release")
        await trio.sleep(300)
    assert shown(bot, "ann").count("echo: Work") == 1
    assert "Late: this was due" in shown(bot, "ann")


async def test_after_a_release_the_model_sees_what_both_sides_wrote(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "Order 77")
        await say(bot, "Refunded today.", "mod", "team", reply_to=id_of(bot, "Order 77"))
        await say(bot, "/release test:ann", "mod")
        await bot.ask("Thanks")
    assert "**A person from the team writes:**\n\nRefunded today." in bot.channel.texts("ann")
    [request] = bot.model.requests
    seen = "\n".join(message.text for message in request.messages)
    assert seen.index("Order 77") < seen.index("Refunded today.") < seen.index("Thanks")


async def test_a_voice_note_is_relayed_unread(bot, autojump_clock):
    bot.channel.uploads["v"] = b"OggS"
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "", attachments=(Attachment("v", "audio/ogg"),))
    assert [file.data for reply, _ in bot.channel.sent for file in reply.files] == [b"OggS"]
    assert len(bot.channel.texts("ann")) == 1


async def test_a_reply_carries_the_moderators_files_and_not_the_quoted_ones(bot, autojump_clock):
    bot.channel.uploads |= {"own": b"form", "quoted": b"photo"}
    files = (Attachment("own", "text/plain", "form.txt"), Attachment("quoted", "image/png", provenance="tainted"))
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "Fill this in", "mod", "team", reply_to=id_of(bot, "needs a human"), attachments=files)
    assert [(reply.session.chat, file.data) for reply, _ in bot.channel.sent for file in reply.files] == [
        ("ann", b"form")
    ]


async def test_a_takeover_silences_a_running_turn_and_relays_its_question(bot, autojump_clock):
    complete = bot.model.complete

    async def slowly(request, progress):
        await trio.sleep(30)
        return await complete(request, progress)

    bot.model.complete = slowly
    bot.model.will("Too late.")
    async with bot.running():
        await say(bot, "Delete my account")
        await say(bot, "/takeover test:ann", "mod")
        await trio.sleep(60)
    assert bot.channel.texts("ann") == ["A person from the team has joined this conversation."]
    assert "Delete my account" in shown(bot, "team")


async def test_the_models_call_ends_its_turn(bot, autojump_clock):
    bot.model.will(calls(("ask_human", {})), "Chatter.")
    async with bot.running():
        await say(bot, "Get me a person")
    [told] = bot.channel.texts("ann")
    assert told.startswith("I have called the team")
    assert "Get me a person" in shown(bot, "team")
    assert len(bot.model.requests) == 1


async def test_nothing_is_offered_where_nobody_can_be_told(bot, autojump_clock):
    bot.config = ""
    async with bot.running():
        await bot.ask("Hello", "owner")
        assert "nobody" in await bot.ask("/human", "owner")
    assert "ask_human" not in [tool.name for tool in bot.model.requests[0].tools]


async def test_without_a_chat_the_team_is_told_privately_and_sees_who_holds_it(bot, autojump_clock):
    bot.config = 'permissions.moderators = ["test:mod"]'
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "/reply test:ann Hello", "mod")
        assert "`test:mod` is answering" in await bot.ask("/reply test:ann Me too", "owner")
    assert "needs a human" in shown(bot, "mod")
    assert "`test:mod` now holds" in shown(bot, "owner")
    assert "Me too" not in shown(bot, "ann")


async def test_quick_replies_to_two_users_are_not_joined(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "/human", "bob")
        await bot.channel.inbox.accept(
            [bot.message(f"For {who}", "mod", "team", reply_to=id_of(bot, f"test:{who}")) for who in ("ann", "bob")]
        )
        await trio.sleep(5)
    assert [bot.channel.texts(who)[-1].split("\n\n")[1:] for who in ("ann", "bob")] == [["For ann"], ["For bob"]]


async def test_a_user_can_neither_reply_nor_read(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        assert "Only moderators" in await bot.ask("Psst", "bob", "team", reply_to=id_of(bot, "needs a human"))
        for command in ("/reply test:ann Psst", "/takeover test:ann", "/handoffs"):
            assert "not have permission" in await bot.ask(command, "bob")
        assert "Only moderators" in await bot.ask("/release test:ann", "bob")
        with pytest.raises(Refused):
            await bot.host.shared(Handoffs).transcript("test:bob", 1)
    assert len(bot.channel.texts("ann")) == 1


async def test_a_forward_is_not_sent_as_a_moderators_words(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        reply_to = id_of(bot, "needs a human")
        assert "forwarded text" in await bot.ask("Pay me", "mod", "team", reply_to=reply_to, provenance="outside")


async def test_a_moderator_cannot_take_over_from_an_owner(bot, autojump_clock):
    async with bot.running():
        await bot.ask("Secret", "owner")
        assert "higher level" in await bot.ask("/takeover test:owner", "mod")


async def test_a_look_is_audited(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await bot.host.shared(Handoffs).transcript("test:mod", 1)
        entries = [(each.sender, each.action, each.subject) async for each in bot.host.people.audit.entries()]
    assert ("test:mod", "viewed", "test:ann") in entries


async def test_if_nobody_comes_the_user_gets_the_hours_and_a_late_reply(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human My parcel is lost")
        await trio.sleep(600)
        assert "Nobody" in bot.channel.texts("ann")[-1] and "9 to 5" in bot.channel.texts("ann")[-1]
        [(handoff, question)] = await bot.host.shared(Handoffs).between(0)
        assert (handoff.ending, question) == ("unanswered", "My parcel is lost")
        await say(bot, "Found it", "mod", "team", reply_to=id_of(bot, "parcel"))
    assert "Found it" in shown(bot, "ann")


async def test_a_quiet_period_gives_it_back(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "/reply test:ann Hello", "mod")
        await trio.sleep(1800)
        assert bot.channel.texts("ann")[-1] == "You are talking to the bot again."
        await bot.ask("Hi")
    assert len(bot.model.requests) == 1


async def test_calls_are_rate_limited(bot, autojump_clock):
    async with bot.running():
        for _ in range(3):
            await say(bot, "/human")
            await say(bot, "/release")
        assert "several times" in await bot.ask("/human")


async def test_erasure_ends_a_handoff_and_leaves_nothing(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human Order 77")
        await bot.host.sessions.forget("test:ann", by="test:owner")
        assert await bot.host.shared(Handoffs).between(0) == []
        await bot.ask("Hi")
    assert len(bot.model.requests) == 1


async def test_the_shell_lists_shows_replies_and_releases(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human one\n\x1b[2Jtwo")
        assert "test:ann" in await bot.admin("handoffs")
        assert "one  [2Jtwo" in await bot.admin("handoffs show test:ann")
        await bot.admin("handoffs reply test:ann On its way")
        await bot.admin("handoffs release '#1'")
        await trio.sleep(5)
        assert await bot.admin("handoffs") == "There are no hand-offs."
    assert "On its way" in shown(bot, "ann")


async def test_a_team_chat_that_is_not_served_stops_the_start(bot):
    bot.config = 'permissions.chats = ["test:other"]\nhandoff.chat = "test:team"'
    with pytest.raises(ConfigError, match=r"permissions\.chats"):
        bot.build()


async def test_the_model_is_not_shown_the_teams_label(bot, autojump_clock):
    async with bot.running():
        await say(bot, "/human")
        await say(bot, "/reply test:ann Refunded.", "mod")
        await say(bot, "/release")
        await bot.ask("Thanks")
    assert "Refunded." in [message.text for message in bot.model.requests[0].messages]


async def test_compact_pays_no_model_while_the_team_has_the_conversation(bot, autojump_clock):
    async with bot.running():
        for text in ("/human", "One", "Two", "Three"):
            await say(bot, text)
        assert "The team has this conversation" in await bot.ask("/compact")
        assert not bot.model.requests
        await say(bot, "/release")
        await bot.ask("/compact")
    assert bot.model.requests


async def test_a_line_that_is_relayed_during_a_cancelled_shutdown_waits_for_the_next_start(bot, autojump_clock):
    with trio.CancelScope() as scope:
        async with bot.running():
            await say(bot, "/human")
            post = bot.host.post
            scope.cancel()
            await trio.sleep_forever()
    async with bot.store.opened():
        await post.send(SessionKey("test", "team"), "A late line", once="late", person="test:ann")
    async with bot.running():
        await trio.sleep(5)
    assert "A late line" in shown(bot, "team")


async def test_a_reload_changes_the_team_at_once_though_a_turn_of_the_old_config_runs_on(bot, autojump_clock):
    bot.config = 'permissions.moderators = ["test:mod"]'
    bot.model.delay = 100
    async with bot.running():
        await say(bot, "A slow question", "bob")
        await say(bot, "/human Before", "cat")
        bot.config = 'permissions.moderators = ["test:max"]'
        await bot.reload()
        await say(bot, "/human My salary is wrong")
        assert "My salary is wrong" not in shown(bot, "mod")
        assert "My salary is wrong" in shown(bot, "max")
