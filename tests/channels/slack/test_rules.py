"""Slack's own rules: on length, membership and status."""

import html
import json

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from sixgate.channels.kit import Part, RichText
from sixgate.channels.slack import outbound
from sixgate.gateway import SessionKey
from tests.command import sixgate
from tests.streaming import trickle


@pytest.mark.parametrize("word", ["привет", "你好世界你好", "🦊&🦊&"])
async def test_a_streamed_reply_in_any_script_stays_one_message(bot, slack, autojump_clock, word):
    whole = trickle(bot, [word * 40] * 12)
    async with bot.running():
        await slack.say("Hi", wait=60)
    assert slack.texts("DU1") == [whole]


@given(st.integers(3980, 4000), st.text("aя你🦊&<;", max_size=20))
def test_the_notification_is_cut_between_characters_at_4000_bytes(length, end):
    text = "a" * length + end
    cut = outbound.message(SessionKey("slack", "D1"), Part(RichText(text)))["text"]
    assert length <= len(cut.encode()) <= 4000
    assert cut == html.escape(text[: len(html.unescape(cut))])


@pytest.mark.parametrize(
    ("person", "let_in"),
    [
        ({"enterprise_user": {"enterprise_id": "E1", "teams": ["T2", "T1"]}}, True),
        ({"enterprise_user": {"enterprise_id": "E1", "teams": ["T2", "T1"]}, "is_restricted": True}, False),
        ({"enterprise_user": {"enterprise_id": "E1", "teams": ["T2"]}}, False),
        ({"enterprise_user": {"enterprise_id": "E2"}}, False),
    ],
)
async def test_on_a_grid_a_member_may_have_another_home_workspace(bot, slack, autojump_clock, person, let_in):
    slack.people["U1"] = {"team_id": "T2"} | person
    async with bot.running():
        await slack.say("Hi")
    assert (slack.texts("DU1") == ["echo: Hi"]) == let_in


@pytest.mark.parametrize("thread", [{}, {"thread_ts": "1.1"}])
async def test_a_direct_message_has_a_status_only_in_a_thread(bot, slack, autojump_clock, thread):
    trickle(bot, ["word "] * 5)
    async with bot.running():
        await slack.say("Hi", wait=30, **thread)
    expected = [{"channel_id": "DU1", "status": status, **thread} for status in ("processing", "active")]
    assert slack.calls["agents.sessions.setStatus"] == (expected if thread else [])


async def test_a_refused_status_is_logged_once_and_costs_no_reply(bot, slack, autojump_clock, caplog):
    slack.is_agent = False
    whole = trickle(bot, ["word "] * 5)
    async with bot.running():
        await slack.say("<@UBOT> Hi", channel="C1", wait=30)
    assert (slack.texts("C1"), caplog.text.count("`agent_view`")) == ([whole], 1)


@pytest.mark.parametrize("options", [[], ["--no-agent"]])
def test_the_manifest_declares_an_agent_unless_told_not_to(tmp_path, options):
    manifest = json.loads(sixgate("slack", "manifest", *options, home=tmp_path).stdout)
    scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    assert ("agent_view" in manifest["features"]) == ("assistant:write" in scopes) == (not options)
    assert {"im:read", "channels:read", "groups:read", "mpim:read", "mpim:history"} <= scopes
    assert "message.mpim" in manifest["settings"]["event_subscriptions"]["bot_events"]


@pytest.mark.parametrize(("change", "runs"), [({}, True), ({"deleted": True}, False), ({"is_restricted": True}, False)])
async def test_a_schedule_ends_with_its_creators_full_membership(bot, slack, autojump_clock, change, runs):
    async with bot.running():
        await slack.say("<@UBOT> !remind 15m tea", "U1", "C1")
        slack.people["U1"] = change
        await trio.sleep(1000)
    assert ("Reminder: tea" in "".join(slack.texts("C1"))) == runs
