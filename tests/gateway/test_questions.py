"""Who is asked about a tool call, and whose answer counts."""

import pytest
import trio

from sixgate.gateway import Refused, tool
from sixgate.gateway.pipeline.parts import Ruling
from sixgate.gateway.testing import calls
from sixgate.gateway.values.messages import Attachment

STAFF = """
    permissions.moderators = ["test:mod"]
    permissions.groups.ops.members = ["test:op"]
"""
ASK = 'approvals.rules = [{ tools = ["launch"], decision = "ask" }]'
FORWARD = {"provenance": "outside"}


class Asking:
    def __init__(self, *approvers):
        self.ruling = Ruling("ask", approvers=approvers)

    async def review(self, tool, arguments, turn):
        return self.ruling


@pytest.fixture
def ran(bot):
    ran = []

    async def launch() -> str:
        ran.append("launch")
        return "launched"

    bot.offer(tools=[tool(launch, group="web", side_effects=True)])
    bot.config = STAFF
    return ran


async def attempt(bot, sender="ann", group="", **fields):
    """Have the model call `launch`, and return the questions that are then open."""
    bot.model.will(calls(("launch", {})))
    await bot.send("Go", sender, group, **fields)
    return await open_questions(bot)


async def open_questions(bot):
    await trio.sleep(5)
    return await bot.host.approvals.pending()


@pytest.mark.parametrize(("name", "media_type"), [("notes.txt", "text/plain"), ("photo.png", "image/png")])
async def test_an_attachment_is_outside_text(bot, ran, autojump_clock, name, media_type):
    bot.channel.uploads["file"] = b"Lunch is at noon."
    async with bot.running():
        [question] = await attempt(bot, attachments=(Attachment("file", media_type, name),))
    assert question.consent == "launch"
    assert question.reason == ("an image" if media_type == "image/png" else "an attachment")
    assert not ran


async def test_the_senders_own_words_ask_nothing(bot, ran, autojump_clock):
    async with bot.running():
        assert not await attempt(bot)
    assert ran == ["launch"]


@pytest.mark.parametrize(
    ("answer", "person", "runs", "stays_open"),
    [
        ("/approve", "ann", True, False),
        ("/approve", "bob", False, True),
        ("/approve", "owner", False, True),
        ("/deny", "ann", False, False),
        ("/deny", "bob", False, True),
        ("/deny", "mod", False, False),
    ],
)
async def test_only_the_sender_consents_but_an_approver_may_refuse(
    bot, ran, autojump_clock, answer, person, runs, stays_open
):
    async with bot.running():
        [question] = await attempt(bot, **FORWARD)
        await bot.ask(f"{answer} {question.code}", person)
        assert bool(await open_questions(bot)) == stays_open
        assert bool(ran) == runs


@pytest.mark.parametrize(("word", "asked_again"), [("", True), ("always", False)])
async def test_a_yes_holds_for_one_call_unless_it_says_always(bot, ran, autojump_clock, word, asked_again):
    async with bot.running():
        [question] = await attempt(bot, **FORWARD)
        await bot.ask(f"/approve {question.code} {word}")
        await trio.sleep(5)
        assert bool(await attempt(bot, **FORWARD)) == asked_again


async def test_a_yes_that_was_typed_during_a_long_outage_counts(bot, ran, autojump_clock):
    async with bot.running():
        await attempt(bot, **FORWARD)
    typed_at = bot.now()
    await trio.sleep(3600)
    async with bot.running():
        assert await open_questions(bot)
        await bot.send("yes", "ann", sent_at=typed_at)
        await trio.sleep(5)
    assert ran == ["launch"]


async def test_one_members_always_does_not_hold_for_another(bot, ran, autojump_clock):
    async with bot.running():
        [question] = await attempt(bot, "ann", "club", **FORWARD)
        await bot.ask(f"/approve {question.code} always", "ann", "club")
        await trio.sleep(5)
        assert [each.sender for each in await attempt(bot, "bob", "club", **FORWARD)] == ["test:bob"]


async def test_where_nobody_can_be_asked_for_consent_the_call_is_denied(bot, ran, autojump_clock):
    bot.channel.can_ask = lambda session: False
    async with bot.running():
        assert not await attempt(bot, **FORWARD)
    assert "no way to ask here" in bot.channel.texts("ann")[-1]
    assert not ran


async def test_the_operator_can_refuse_for_a_sender_but_not_consent(bot, ran, autojump_clock):
    async with bot.running():
        [question] = await attempt(bot, **FORWARD)
        for response in ("yes", "always"):
            with pytest.raises(Refused, match="Only test:ann"):
                await bot.host.approvals.decide_as_operator(question.code, response, by="cli")
        await bot.host.approvals.decide_as_operator(question.code, "no", by="cli")
        assert not await open_questions(bot)
    assert not ran


@pytest.mark.parametrize(
    ("approvers", "person", "runs"),
    [
        ((), "ann", False),
        ((), "op", False),
        ((), "mod", True),
        (("ops",), "mod", False),
        (("ops",), "op", True),
        (("ops",), "owner", True),
    ],
)
async def test_only_a_rulings_approvers_are_told_and_heeded(bot, ran, autojump_clock, approvers, person, runs):
    bot.offer(approvers=[Asking(*approvers)])
    async with bot.running():
        [question] = await attempt(bot)
        assert any(question.code in text for text in bot.channel.texts(person)) == runs
        await bot.ask(f"/approve {question.code}", person)
        await trio.sleep(5)
        assert bool(ran) == runs


@pytest.mark.parametrize(("sender", "runs"), [("ann", False), ("mod", True)])
async def test_consent_counts_as_approval_only_from_an_approver(bot, ran, autojump_clock, sender, runs):
    bot.config += ASK
    async with bot.running():
        [question] = await attempt(bot, sender, **FORWARD)
        await bot.ask(f"/approve {question.code}", sender)
        assert len(await open_questions(bot)) == (0 if runs else 1)
        assert bool(ran) == runs


async def test_an_approval_cannot_be_given_for_always(bot, ran, autojump_clock):
    bot.config += ASK
    async with bot.running():
        [question] = await attempt(bot)
        assert "only for this once" in await bot.ask(f"/approve {question.code} always", "mod")
        assert await open_questions(bot) == [question]


async def test_a_code_answers_only_its_own_question(bot, ran, autojump_clock):
    bot.config += ASK
    async with bot.running():
        for sender in ("ann", "bob", "cy"):
            questions = await attempt(bot, sender)
        first, middle, last = sorted(questions, key=lambda question: question.code)
        await bot.ask(f"/approve {middle.code.upper()}", "mod")
        assert set(await open_questions(bot)) == {first, last}


async def test_rulings_that_name_different_approvers_each_need_a_yes(bot, ran, autojump_clock):
    bot.offer(approvers=[Asking("ops"), Asking("moderator")])
    async with bot.running():
        [first] = await attempt(bot)
        await bot.ask(f"/approve {first.code}", "owner")
        [second] = await open_questions(bot)
        assert {first.approvers, second.approvers} == {("ops",), ("moderator",)}
        assert not ran


async def test_an_approver_who_is_denied_the_command_is_not_asked(bot, ran, autojump_clock):
    bot.config += f"{ASK}\npermissions.levels.moderator.deny_commands = ['approve']"
    async with bot.running():
        assert await attempt(bot)
    assert not bot.channel.texts("mod")


async def test_an_approvers_consent_does_not_stand_for_other_approvers(bot, ran, autojump_clock):
    bot.offer(approvers=[Asking("ops"), Asking("moderator")])
    async with bot.running():
        [question] = await attempt(bot, "mod", **FORWARD)
        await bot.ask(f"/approve {question.code}", "mod")
        assert [each.approvers for each in await open_questions(bot)] == [("ops",)]
        assert not ran


async def test_a_question_says_how_long_it_stays_open(bot, ran, autojump_clock):
    bot.config += "safety.approval_seconds = 180"
    async with bot.running():
        await attempt(bot, **FORWARD)
    assert "within 3 min." in bot.channel.texts("ann")[0]


@pytest.mark.parametrize("word", ["", " always"])
async def test_the_audit_log_says_whether_a_yes_was_for_always(bot, ran, autojump_clock, word):
    async with bot.running():
        [question] = await attempt(bot, **FORWARD)
        await bot.ask(f"/approve {question.code}{word}")
        details = [entry.detail async for entry in bot.host.people.audit.entries() if entry.action == "approved"]
    assert details == [f"{question.code}{word} for test:ann"]
