"""The channel and the client's link, around a gateway in memory."""

import trio

from sixgate.channels.terminal.client.link import Link
from sixgate.channels.terminal.wire import CHANNEL, Delivery, Ended, Hello, Say
from sixgate.gateway import ModelError, Ruling, hookimpl, tool
from sixgate.gateway.operating import connect_to_daemon
from sixgate.gateway.testing import calls


def link_to(bot, session="default", interactive=False):
    return Link(bot.host.config, session, interactive=interactive)


async def next_reply(link):
    with trio.fail_after(600):
        while not isinstance(update := await link.receive(), Delivery):
            pass
    link.confirm(update)
    return update.outgoing


async def ask(bot, text, session="default"):
    link = link_to(bot, session)
    asked = link.say(text)
    async with link.connected():
        reply = await next_reply(link)
    assert reply.answers == (asked,)
    return reply


async def abandon(bot, text, session="default"):
    async with await connect_to_daemon(bot.host.config.data_dir, CHANNEL) as connection:
        await connection.send(Hello(session, interactive=True, unanswered=[Say(text, text)]))
        await trio.sleep(1)


async def test_sessions_keep_their_own_history(bot, autojump_clock):
    bot.model.otherwise = lambda request: f"{len(request.messages)} so far"
    async with bot.running():
        replies = [(await ask(bot, "hi", session)).text for session in ("a", "a", "b")]
    assert replies == ["1 so far", "3 so far", "1 so far"]


async def test_a_failure_is_marked_and_the_next_message_works(bot, autojump_clock):
    bot.model.will(ModelError("auth", "401"))
    async with bot.running():
        assert (await ask(bot, "one")).kind == "failure"
        assert (await ask(bot, "two")).text == "echo: two"


async def test_clients_of_one_session_each_get_their_own_turn(bot, autojump_clock):
    bot.model.delay, replies = 5, {}

    async def client(text):
        replies[text] = (await ask(bot, text)).text

    async with bot.running(), trio.open_nursery() as nursery:
        for text in "abc":
            nursery.start_soon(client, text)
    assert replies == {text: f"echo: {text}" for text in "abc"}


async def test_stopping_a_waiting_message_leaves_another_clients_turn_alone(bot, autojump_clock):
    bot.model.delay = 60
    async with bot.running():
        first, second = link_to(bot), link_to(bot)
        first.say("first")
        withdrawn = second.say("second")
        async with first.connected(), second.connected():
            await trio.sleep(1)
            assert second.stop()
            assert await second.receive() == Ended(withdrawn)
            assert (await next_reply(first)).text == "echo: first"
    assert len(bot.model.requests) == 1


async def test_a_client_hears_when_another_stops_its_turn(bot, autojump_clock):
    bot.model.delay = 60
    async with bot.running():
        link = link_to(bot)
        stopped = link.say("slow")
        async with link.connected():
            await trio.sleep(1)
            assert (await ask(bot, "/stop")).text == "Stopped."
            assert await link.receive() == Ended(stopped)


async def test_a_reply_that_nobody_waits_for_is_kept_across_a_crash_and_shown_once(bot, autojump_clock):
    bot.model.delay = 5
    async with bot.running():
        await abandon(bot, "earlier")
        bot.crash()
    async with bot.running():
        assert (await ask(bot, "later")).text == "echo: later"
    async with bot.running():
        for unread in (1, 0):
            link = link_to(bot, interactive=True)
            async with link.connected():
                assert link.unread == unread
                if unread:
                    assert (await next_reply(link)).text == "echo: earlier"


async def test_a_reply_stays_until_a_client_has_shown_it(bot, autojump_clock):
    async with bot.running():
        await abandon(bot, "sent but never read")
        link = link_to(bot, interactive=True)
        async with link.connected():
            assert (await next_reply(link)).text == "echo: sent but never read"


async def test_a_client_that_reads_nothing_delays_neither_others_nor_shutdown(bot, autojump_clock):
    bot.model.will("long " * 400_000)
    async with bot.running():
        stuck = await connect_to_daemon(bot.host.config.data_dir, CHANNEL)
        await stuck.send(Hello("default", interactive=True, unanswered=[Say("1", "write a lot")]))
        await trio.sleep(1)
        assert (await ask(bot, "/new")).kind == "notice"
        stopping = trio.current_time()
    async with stuck:
        assert trio.current_time() == stopping


async def test_a_repeated_message_is_answered_once_and_frees_the_session(bot, autojump_clock):
    async with bot.running():
        await abandon(bot, "again")
        link = link_to(bot)
        link.unanswered["again"] = Say("again", "again")
        async with link.connected():
            assert (await next_reply(link)).text == "echo: again"
            assert (await ask(bot, "next")).text == "echo: next"
    assert len(bot.model.requests) == 2


async def test_a_full_store_refuses_a_message_aloud(bot, autojump_clock):
    async with bot.running():
        link = link_to(bot)
        async with link.connected():
            await trio.sleep(1)
            bot.store.problem = "the disk is full"
            link.say("hi")
            reply = await next_reply(link)
            bot.store.problem = ""
    assert (reply.kind, reply.text) == ("failure", "Not sent: the disk is full.")


class Guarded:
    @hookimpl
    def sixgate_tools(self):
        async def launch() -> str:
            """Launch it."""
            return "launched"

        return [tool(launch)]

    @hookimpl
    def sixgate_approvers(self):
        return [self]

    async def review(self, tool, arguments, turn):
        return Ruling("ask")


async def test_a_question_in_the_middle_of_a_turn_can_be_answered(bot, autojump_clock):
    bot.plugins.append(Guarded())
    bot.model.will(calls(("launch", {}), text="One moment."))
    async with bot.running():
        link = link_to(bot, interactive=True)
        asked = link.say("go")
        async with link.connected():
            progress = await link.receive()
            assert (progress.id, progress.text, progress.activity) == (asked, "One moment.", "")
            if not progress.is_asking:  # the feed can wake between the start of the round and the question
                progress = await link.receive()
            assert progress.is_asking
            assert "/approve" in (await next_reply(link)).text
            link.say("/approve")
            replies = {(await next_reply(link)).text for _ in range(2)}
    assert replies == {"Approved `launch`.", "One moment.\n\necho: launched"}
