import json
import re
from itertools import pairwise

import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from sixgate.gateway import tool
from sixgate.gateway.testing import Harness, calls


def offered(bot):
    return {tool.name for tool in bot.model.requests[-1].tools}


async def test_layers_replace_an_empty_list_revokes_and_a_denial_wins(bot, autojump_clock):
    bot.config = """
        [permissions]
        levels.user = { tools = ["file::*"], deny_tools = ["delete_file"], custom.colour = "red" }
        in_channel.test.tools = ["read_file", "web::*"]
        groups.staff = { members = ["test:bob", "test:cy"], tools = ["*_file"], custom.colour = "blue" }
        people."test:cy".tools = []
    """
    async with bot.running():
        await bot.ask("Hi")
        assert offered(bot) == {"read_file", "web_fetch"}
        await bot.ask("Hi", "bob")
        assert offered(bot) == {"read_file", "write_file", "edit_file", "send_file"}
        assert "not available" in (await bot.use("read_file", "cy", path="x")).text
        assert offered(bot) == set()
        shown = " ".join((await bot.admin("permissions test:bob")).split())
    assert 'tools ["*_file"] group staff' in shown
    assert 'custom.colour "blue" group staff' in shown
    assert "tokens_per_hour 200000 built-in user" in shown


async def test_in_a_group_an_owner_has_only_the_chats_tools_and_none_that_is_private(bot, autojump_clock):
    bot.offer(tools=[tool(lambda: "", name="root"), tool(lambda: "", name="diary", group="file", private_only=True)])
    async with bot.running():
        await bot.ask("Hi", "owner")
        assert {"root", "diary"} <= offered(bot)
        await bot.ask("Hi", "owner", "club")
        assert not {"root", "diary"} & offered(bot)


async def test_pairing_granting_and_banning_stay_within_the_givers_level_and_last(bot, autojump_clock):
    bot.config = "permissions = { users = [], moderators = ['test:mod'] }"
    async with bot.running():
        code = re.search(r"/pair (\S+)`", await bot.ask("Hi"))[1]
        assert "wrong or has expired" in await bot.ask(f"/pair {code.replace('ann', 'eve')}", "mod")
        assert "cannot give" in await bot.ask(f"/pair {code} owner", "mod")
        assert "is now user" in await bot.ask(f"/pair {code.lower()}", "mod")
        assert "not have permission to use /grant" in await bot.ask("/grant test:eve")
        assert "config file" in await bot.ask("/ban test:owner", "mod")
        await bot.admin("grant test:bob owner")
        assert "cannot give or take away" in await bot.ask("/ban test:bob", "mod")
    async with bot.running():
        assert await bot.ask("Hi") == "echo: Hi"
        await bot.ask("/ban test:ann", "mod")
        await bot.send("Still there?")
        await trio.sleep(10)
        assert bot.channel.texts("ann")[-1] == "echo: Hi"
        assert [json.loads(line)["detail"] for line in (await bot.admin("audit")).split("\n")] == [
            "user",
            "owner",
            "banned",
        ]


async def test_a_membership_plugin_gives_a_level_and_its_failure_refuses(bot, autojump_clock):
    class Directory:
        async def groups_of(self, sender):
            return {"test:ann": ["staff"]}[sender]

    bot.offer(memberships=[Directory()])
    bot.config = "permissions = { users = ['test:bob'], groups.staff.level = 'user' }"
    async with bot.running():
        assert await bot.ask("Hi") == "echo: Hi"
        assert "could not check your permissions" in await bot.ask("Hi", "bob")


async def test_a_level_bounds_models_commands_agents_and_output(bot, autojump_clock):
    bot.config = """
        agents.default.fallbacks = ["test/small"]
        agents.vip.model = "test/small"
        models."test/model".tier = 2
        permissions.levels.user = { max_tier = 1, deny_commands = ["new"], agents = ["default"], output_tokens = 77 }
    """
    async with bot.running():
        await bot.ask("Hi")
        assert "not have permission to use /new" in await bot.ask("/new")
        assert "not an agent that you can use" in await bot.ask("/agent vip")
    assert [(request.model.name, request.output_tokens) for request in bot.model.requests] == [("small", 77)]


TOOLS = ["file::a", "file::b", "web::c", "other::d"]
PATTERNS = st.lists(st.sampled_from(["*", "file::*", "web::*", "a", "d", "*::b"]), max_size=3)


@settings(max_examples=25)
@given(PATTERNS, PATTERNS, st.lists(PATTERNS, min_size=4, max_size=4))
def test_no_chain_of_delegation_widens_rights(tmp_path_factory, allowed, denied, capabilities):
    names, denied = ["default", "one", "two", "three"], [pattern for pattern in denied if pattern != "*"]
    bot = Harness(tmp_path_factory.mktemp("chain"))
    bot.config = f"permissions.levels.user = {{ tools = {[*allowed, 'agent::*']}, deny_tools = {denied} }}\n"
    for name, tools in zip(names, capabilities, strict=True):
        bot.config += f"agents.{name} = {{ model = 'test/model', tools = {[*tools, 'agent::*']} }}\n"
    bot.offer(tools=[tool(lambda: "", group=name.split("::")[0], name=name[-1]) for name in TOOLS])
    bot.model.will(*(calls(("delegate_task", {"agent": name, "task": "Go"})) for name in names[1:]))

    async def main():
        async with bot.running():
            await bot.ask("Go")

    trio.run(main)
    chain = [{tool.name for tool in request.tools} for request in bot.model.requests[:4]]
    assert len(bot.model.requests) == 7
    assert all(inner <= outer for outer, inner in pairwise(chain))
