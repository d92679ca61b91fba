import asyncio
import json
import re
from collections import Counter
from contextlib import AsyncExitStack

import pytest
import trio
from slack_sdk.signature import SignatureVerifier

from sixgate.gateway import File, HttpError, HttpRequest, HttpResponse, Turn, tool
from sixgate.gateway.net.bridge.network import Network
from sixgate.gateway.testing import calls, contracts
from sixgate.gateway.values.settings import NetworkSettings
from tests.command import SIXGATE, sixgate
from tests.platforms.slack import SlackPlatform
from tests.stage import staged
from tests.standins import serving
from tests.standins.slack import APP_TOKEN, Refusal, Slack
from tests.streaming import trickle

MENTION = "<@UBOT> "


@pytest.mark.parametrize("order", [("message", "app_mention"), ("app_mention", "message")])
async def test_one_mention_is_one_turn_whatever_events_it_causes(bot, slack, autojump_clock, order):
    async with bot.running():
        for kind in order:
            await slack.say(f"{MENTION}a &lt; <https://x.test|b>", channel="C1", type=kind, ts="10.1")
        await slack.say(f"{MENTION}a", channel="C1", subtype="message_changed")
        await slack.say(f"{MENTION}noted", "U9", channel="C1", bot_id="B9")
        await slack.push({"type": "event_callback", "event": {"type": "team_join", "user": {"id": "U5"}}})
        await slack.push({"event": "nonsense"})
    assert slack.texts("C1", "10.1") == slack.texts("C1") == ["echo: a < b (https://x.test)"]
    assert not slack.unacknowledged


async def test_threads_are_apart_and_only_those_who_addressed_the_bot_go_on_unnamed(bot, slack, autojump_clock):
    earlier = [{"type": "message", "user": "U3", "ts": "1700000000.000001", "text": "The build is red"}]
    slack.answers["conversations.replies"] = lambda params: {"messages": earlier}
    async with bot.running():
        first = await slack.say(f"{MENTION}one", channel="C1")
        await slack.say(f"{MENTION}two", channel="C1", thread_ts="1700000000.000001")
        for text, user in [("more", "U1"), ("chatter", "U2"), ("<@U2> look", "U1"), ("!help", "U2")]:
            await slack.say(text, user, "C1", thread_ts=first)
    *answers, help = slack.texts("C1", first)
    assert (answers, "!stop" in help) == (["echo: one", "echo: more"], True)
    assert [len(request.messages) for request in bot.model.requests] == [1, 1, 3]
    assert "> slack:U3: The build is red\n[From U1 (slack:U1)]" in bot.model.requests[1].messages[0].notes


async def test_markdown_becomes_styles_and_nothing_pings_or_unfurls(bot, slack, autojump_clock):
    bot.model.will("## Plan\n* **a** [b](https://example.org) <!channel> <@U2>\n```\n| x | **y** |\n```")
    async with bot.running():
        await slack.say("Hi")
    [message] = slack.messages.values()
    text, code = message["blocks"][0]["elements"]
    assert text["elements"][0] == {"type": "text", "text": "Plan", "style": {"bold": True}}
    assert {"type": "link", "text": "b", "url": "https://example.org"} in text["elements"]
    assert code == {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": "| x | **y** |"}]}
    assert ("<" in message["text"], message["unfurl_links"], message["unfurl_media"]) == (False, False, False)


async def test_a_long_reply_arrives_whole_and_paced(bot, slack, autojump_clock):
    bot.model.will(long := "🦊&" * 4000)
    async with bot.running():
        await slack.say("Hi", wait=30)
    assert ("".join(slack.texts("DU1")), slack.throttled) == (long, 0)


async def test_two_hundred_chats_stream_at_once_within_the_limits(bot, slack, autojump_clock):
    whole = trickle(bot, [f"word{n} " for n in range(12)], seconds=2)
    async with bot.running():
        for user in range(200):
            await slack.say("Hi", f"U{user}", wait=0, thread_ts="1.1")
        await trio.sleep(60)
    assert [slack.texts(f"DU{user}") for user in range(200)] == [[whole]] * 200
    assert (slack.throttled, bool(slack.calls["chat.update"])) == (0, True)
    assert Counter(call["status"] for call in slack.calls["agents.sessions.setStatus"]) == {
        "processing": 200,
        "active": 200,
    }


async def test_the_stop_button_ends_the_preview_as_what_was_said(bot, slack, autojump_clock):
    trickle(bot, ["word "] * 30)
    async with bot.running():
        thread = await slack.say(f"{MENTION}go", channel="C1", wait=3.5)
        await slack.say("", channel="C1", type="agent_session_stopped", thread_ts=thread, event_ts="1.1", wait=60)
    assert sorted(slack.texts("C1", thread)) == ["Stopped.", "word word word\n\n(Stopped.)"]


async def test_a_button_approves_and_a_thumb_rates(bot, slack, autojump_clock):
    async def ping(path: str) -> str:
        return "pong"

    bot.offer(tools=[tool(ping, group="web")])
    bot.config += "stream = false\n[[approvals.rules]]\ndecision = 'ask'"
    bot.model.will(calls(("ping", {"path": "/new"})))
    async with bot.running():
        await slack.say("Ping")
        asked = next(message for message in slack.messages.values() if message["channel"] == "DUOWNER")
        assert re.search(r'(?s)"/new".*!approve', asked["text"])
        press = {"user": {"id": "UOWNER"}, "channel": {"id": "DUOWNER"}, "actions": asked["blocks"][1]["elements"][:1]}
        await slack.push({"type": "block_actions"} | press, "interactive")
        [ts] = [ts for ts, message in slack.messages.items() if message["text"] == "echo: pong"]
        await slack.say(
            "", type="reaction_added", reaction="+1::skin-tone-2", item={"channel": "DU1", "ts": ts}, item_user="UBOT"
        )
        await slack.say("!why")
    assert "1 good" in slack.texts("DU1")[-1]


async def test_a_private_thumb_down_says_once_that_the_team_will_see_it(bot, slack, autojump_clock):
    async with bot.running():
        await slack.say("Hello")
        [ts] = [ts for ts, message in slack.messages.items() if message["text"] == "echo: Hello"]
        for _ in range(2):
            await slack.say(
                "", type="reaction_added", reaction="-1", item={"channel": "DU1", "ts": ts}, item_user="UBOT"
            )
    [told] = slack.texts("DU1")[1:]
    assert "The team will see" in told


async def test_guests_and_other_workspaces_are_strangers_unless_a_group_lets_them_in(bot, slack, autojump_clock):
    slack.people = {"U2": {"is_restricted": True}, "U3": {"team_id": "T2"}, "U4": {"is_restricted": True}}
    pages = {None: {"members": ["U8"], "response_metadata": {"next_cursor": "x"}}, "x": {"members": ["U4"]}}
    slack.answers["conversations.members"] = lambda params: pages[params.get("cursor")]
    bot.config += "memberships.staff = ['C9']\n[permissions.groups.staff]\nlevel = 'user'"
    async with bot.running():
        for user in ("U1", "U2", "U3", "U4"):
            await slack.say("Hi", user)
    assert [slack.texts(f"DU{n}") == ["echo: Hi"] for n in (1, 2, 3, 4)] == [True, False, False, True]


async def test_files_come_only_from_slack_and_go_out_in_three_steps(bot, slack, autojump_clock):
    async def files(request):
        return HttpResponse(200, request.headers.get("Authorization", "")[:6].encode())

    async def report(turn: Turn) -> str:
        await turn.attach(File("a.csv", "text/csv", b"1,2"))
        return "sent"

    bot.offer(tools=[tool(report, group="file", side_effects=False)])
    bot.http.handlers |= {"https://files.slack.com/": files, "https://elsewhere.test/": files}
    slack.answers["files.getUploadURLExternal"] = lambda params: {
        "upload_url": "https://files.slack.com/up",
        "file_id": "F1",
    }
    slack.answers["files.completeUploadExternal"] = lambda params: {}
    async with bot.running():
        for host in ("files.slack.com", "elsewhere.test"):
            await slack.say("", subtype="file_share", files=[{"name": "a", "url_private": f"https://{host}/a"}])
        bot.model.will(calls(("report", {})))
        await slack.say("Report")
    assert slack.texts("DU1")[:2] == ["echo: [Attached: a]\nBearer", "I could not read a: it is stored outside Slack."]
    assert slack.calls["files.completeUploadExternal"] == [{"files": '[{"id": "F1"}]', "channel_id": "DU1"}]
    assert any(request.body == b"1,2" for request in bot.http.requests)


async def test_the_socket_acknowledges_after_the_commit_and_is_renewed(bot, slack, autojump_clock):
    async with bot.running():
        await trio.sleep(1)
        bot.store.problem = "disk full"
        await slack.say("One")
        assert slack.unacknowledged
        bot.store.problem = ""
        await slack.socket.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
        await trio.sleep(30)
        await slack.say("Two")
    assert (slack.texts("DU1"), len(slack.calls["apps.connections.open"])) == (["echo: One", "echo: Two"], 2)


async def test_a_socket_without_hello_is_not_healthy_and_a_revoked_token_is_not_retried(
    bot, slack, autojump_clock, caplog
):
    def revoked(params):
        raise Refusal("token_revoked")

    slack.says_hello = False
    async with bot.running():
        await trio.sleep(5)
        assert b'"slack":"connecting"' in (await bot.host.routes.handle(HttpRequest("GET", "/readyz"))).body
        slack.answers["apps.connections.open"] = revoked
        await trio.sleep(600)
    assert len(slack.calls["apps.connections.open"]) == 2
    assert "set a new `channels.slack.app_token`" in caplog.text


async def test_the_events_api_takes_only_fresh_posts_that_slack_signed(bot, slack, autojump_clock):
    bot.config = bot.config.replace(f'app_token = "{APP_TOKEN}"', 'signing_secret = "signing-secret"')

    async def post(payload, secret="signing-secret", age=0):
        body, stamp = json.dumps(payload), str(int(bot.now()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=stamp, body=body)
        headers = {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}
        return await bot.http.fetch(
            HttpRequest("POST", "http://127.0.0.1:8641/slack/slack", headers, body.encode()), seconds=5
        )

    async with bot.running():
        await trio.sleep(1)
        assert (await post({"type": "url_verification", "challenge": "abc"})).body == b"abc"
        message = slack.message("U1", "Hi")
        responses = [
            await post(message, "wrong"),
            await post(message, age=301),
            await post(message),
            await post(message),
        ]
        await trio.sleep(5)
    assert ([response.status for response in responses], slack.texts("DU1")) == ([401, 401, 200, 200], ["echo: Hi"])


async def test_a_socket_that_answers_no_ping_is_given_up():
    network, stack = Network(NetworkSettings()), AsyncExitStack()

    async def serve():
        (deaf := Slack()).answers_pings = False
        return await stack.enter_async_context(serving(deaf.routes()))

    async with network.opened():
        url = await network.http.run_asyncio(serve)
        async with network.http.websocket(f"{url}/socket", ping_seconds=0.1) as socket:
            assert "hello" in (await socket.receive())[0]
            with pytest.raises(HttpError, match="pings"):
                await socket.receive()
        await network.http.run_asyncio(stack.aclose)


def test_nothing_is_lost_through_a_dropped_socket_and_a_kill():
    async def main():
        async with staged("sixgate", SIXGATE, platform=SlackPlatform) as stage:
            asked = asyncio.Event()

            async def hang(request, body):
                asked.set()
                await asyncio.Event().wait()

            await stage.ready()
            stage.model.script = hang
            await stage.platform.server.socket.close()
            tickets = [stage.send(user) for user in range(10)]
            await asyncio.wait_for(asked.wait(), 60)
            stage.kill()
            stage.model.script = None
            await stage.ready()
            assert all([await stage.answered(ticket, 60) for ticket in tickets]), stage.log()
            return len(stage.platform.server.messages)

    assert asyncio.run(main()) == 10


def test_the_manifest_asks_only_for_what_is_used(tmp_path):
    manifest = json.loads(sixgate("slack", "manifest", "--private-only", home=tmp_path).stdout)
    assert not any(scope.startswith(("channels", "groups")) for scope in manifest["oauth_config"]["scopes"]["bot"])
    assert manifest["settings"]["socket_mode_enabled"]


async def test_it_keeps_the_channel_contract(bot, slack, autojump_clock):
    await contracts.check_channel(bot, "slack", slack.say, lambda: " ".join(slack.texts("DU1")))


async def test_the_end_of_a_thread_with_several_pages_is_read(bot, slack, autojump_clock):
    def replies(params):
        is_last = "cursor" in params
        said = {"type": "message", "user": "U3", "ts": f"1700000000.00000{1 + is_last}", "text": f"last: {is_last}"}
        return {"messages": [said], "response_metadata": {"next_cursor": "" if is_last else "more"}}

    slack.answers["conversations.replies"] = replies
    async with bot.running():
        await slack.say(f"{MENTION}sum up", channel="C1", thread_ts="1700000000.000001")
    assert "> slack:U3: last: False\n> slack:U3: last: True" in bot.model.requests[0].messages[0].notes
