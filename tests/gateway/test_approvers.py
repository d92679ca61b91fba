"""Who is asked about a call, and who may answer."""

import re

import pytest
import trio

from sixgate.gateway import Ruling, tool
from sixgate.gateway.testing import calls


class Asks:
    def __init__(self):
        self.approvers = ()

    async def review(self, tool, arguments, turn):
        return Ruling("ask", "a test", self.approvers)


@pytest.fixture
def rule(bot):
    async def launch() -> str:
        return "launched"

    rule = Asks()
    bot.offer(tools=[tool(launch, group="web")], approvers=[rule])
    bot.config = 'permissions.moderators = ["test:mod"]\npermissions.groups.finance.members = ["test:fay"]\n'
    return rule


async def request(bot):
    bot.model.will(calls(("launch", {})))
    message = await bot.send("Go")
    await trio.sleep(1)
    [question] = await bot.host.approvals.pending()
    return message, question.code


async def test_a_moderator_is_told_of_a_request_from_a_private_chat_and_approves_it(bot, rule, autojump_clock):
    async with bot.running():
        message, code = await request(bot)
        assert re.search(f"test:ann.*a test.*launch.*/approve {code}", bot.channel.texts("mod")[-1], re.DOTALL)
        await bot.ask(f"/approve {code}", "mod")
        assert await bot.reply_to(message) == "echo: launched"


async def test_named_approvers_take_the_moderators_place(bot, rule, autojump_clock):
    rule.approvers = ("finance",)
    async with bot.running():
        message, code = await request(bot)
        assert (bool(bot.channel.texts("fay")), bool(bot.channel.texts("mod"))) == (True, False)
        assert "not yours" in await bot.ask(f"/approve {code}", "mod")
        await bot.ask(f"/approve {code}", "fay")
        assert await bot.reply_to(message) == "echo: launched"


async def test_with_no_approver_to_tell_a_request_waits_for_the_operator(bot, rule, autojump_clock):
    bot.config = "permissions.owners = []"
    async with bot.running():
        message, code = await request(bot)
        assert code in await bot.admin("approvals")
        await bot.admin(f"approvals --approve {code}")
        assert await bot.reply_to(message) == "echo: launched"


async def test_a_sender_can_withdraw_but_not_approve_their_own_request(bot, rule, autojump_clock):
    async with bot.running():
        message, _ = await request(bot)
        assert "not yours" in await bot.ask("/approve")
        await bot.ask("/deny")
        assert "Denied" in await bot.reply_to(message)


async def test_a_request_from_elsewhere_is_answered_only_by_its_code(bot, rule, autojump_clock):
    async with bot.running():
        _, code = await request(bot)
        assert f"by its code: `{code}`" in await bot.ask("/approve", "mod")


async def test_an_approval_cannot_be_given_for_always(bot, rule, autojump_clock):
    async with bot.running():
        _, code = await request(bot)
        assert "only for this once" in await bot.ask(f"/approve {code} always", "mod")


async def test_a_call_whose_sender_has_since_been_downgraded_does_not_run(bot, rule, autojump_clock):
    async with bot.running():
        message, code = await request(bot)
        await bot.host.people.grant("test:ann", "guest", by="test", rights=None)
        await bot.ask(f"/approve {code}", "mod")
        assert "not available" in await bot.reply_to(message)


async def test_a_call_whose_sender_has_since_been_banned_does_not_run(bot, rule, autojump_clock):
    async with bot.running():
        _, code = await request(bot)
        await bot.host.people.grant("test:ann", "banned", by="test", rights=None)
        await bot.ask(f"/approve {code}", "mod")
        await trio.sleep(1)
        assert '"called"' not in await bot.admin("audit")
