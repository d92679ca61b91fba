"""`sixgate permissions --who`, held against what real turns reach."""

import json
import random
import re

import pytest
import trio

from sixgate.gateway import HttpRequest, SixgateError, ToolResult, UserMessage, tool
from sixgate.gateway.testing import calls
from sixgate.plugins.commands.reach import who

AGENTS = ("default", "hr", "ops")
FOLDERS = ("pay", "faq")
TOOLS = ("vault", "notes")
KEY = "app-key-0123456789"
LISTS = {
    "agents": ["*", "flow", *AGENTS],
    "memory": ["*", "user", "knowledge:*", "knowledge:pay", "knowledge:faq"],
    "tools": ["*", "vault", "file::*"],
}
LAYERS = [
    *(f"levels.{level}" for level in ("guest", "user", "moderator")),
    *("in_channel.test", "in_chat.'test:people'", "in_chat.'test:lobby'"),
    *("groups.staff", "people.'test:hana'", "people.'http:app'"),
]


@pytest.fixture(autouse=True)
def things(bot, tmp_path):
    for name in FOLDERS:
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.md").write_text(f"The password is in-{name}-folder.")
    vault = tool(lambda: "ran-vault", name="vault", side_effects=False)
    bot.offer(tools=[vault, tool(lambda: "ran-notes", name="notes", group="file", side_effects=False)])


def listed(bot, name):
    """The rows as (who, where, agent)."""
    rows = [re.split(r"  +", line) for line in who(bot.host, name).split("\n\n")[0].splitlines()[1:]]
    return {(person, where, agent) for person, _, where, through, _ in rows for agent in through.split(", ")}


async def test_who_lists_the_people_places_and_agents(bot, autojump_clock):
    bot.config = """
        agents.hr.model = "test/hr"
        knowledge.hr = { folder = "pay", agents = ["hr"] }
        [permissions]
        chats = ["test:people", "test:lobby"]
        in_chat."test:people".agent = "hr"
        groups.hr = { members = ["test:hana"], memory = ["chat", "knowledge:hr"] }
    """
    async with bot.running():
        assert listed(bot, "knowledge:hr") == {("test:hana", "test:people", "hr")}
        assert "group hr" in await bot.admin("permissions --who Knowledge:HR")
        assert {where for _, where, _ in listed(bot, "agent:hr")} == {"test:people"}
        assert {person for person, _, _ in listed(bot, "vault")} == {"test:owner", "terminal:local"}
        with pytest.raises(SixgateError, match="write agent:hr or knowledge:hr"):
            listed(bot, "hr")
        with pytest.raises(SixgateError, match="did you mean `vault`"):
            listed(bot, "valt")


async def test_who_names_the_rules_that_can_decide_on_a_tool(bot, autojump_clock):
    bot.config = """approvals.rules = [
        { decision = "allow", tools = ["vault"], levels = ["owner"] },
        { decision = "deny", side_effects = true },
        { decision = "deny", tools = ["vault"], levels = ["guest"] },
        { decision = "ask", tools = ["vault"], approvers = ["moderator"] },
        { decision = "deny", tools = ["vault"] },
    ]"""
    async with bot.running():
        assert [re.split(r"  +", line.strip()) for line in who(bot.host, "vault").splitlines()[-3:]] == [
            ["1", "allow", "the level is owner"],
            ["3", "deny", "the level is guest"],
            ["4", "ask", "always", "moderator, owner"],
        ]
        assert "No approval rule" in who(bot.host, "notes")


async def test_who_lists_a_group_whose_members_a_platform_knows(bot, autojump_clock):
    class Directory:
        async def groups_of(self, sender):
            return []

    bot.offer(memberships=[Directory()])
    bot.config = "permissions = { users = [], groups.staff.tools = ['vault'] }"
    async with bot.running():
        assert ("other members of staff", "test (private)", "default") in listed(bot, "vault")


async def test_who_lists_only_the_members_of_a_group_that_no_platform_fills(bot, autojump_clock):
    class Directory:
        known_groups = ("others",)

        async def groups_of(self, sender):
            return []

    bot.offer(memberships=[Directory()])
    bot.config = "permissions.groups.staff = { members = ['test:sue'], tools = ['vault'] }"
    async with bot.running():
        assert {person for person, _, _ in listed(bot, "vault")} == {"test:sue", "test:owner", "terminal:local"}


def generated_config(chance):
    def some(names):
        return chance.sample(names, chance.randint(1, 2))

    lines = [f"http.keys.app = '{KEY}'", "workflows.flow.steps = [{ agent = 'hr' }]"]
    for name in AGENTS:
        lines.append(f"agents.{name}.model = 'test/{name}'")
        if chance.random() < 0.2:
            lines.append(f"agents.{name}.memory = {some(LISTS['memory'])}")
    for name in FOLDERS:
        lines.append(f"knowledge.{name} = {{ folder = '{name}', agents = {some(['*', 'hr', 'hr', 'ops'])} }}")
    lines += ["[permissions]", "users = ['test:*', 'http:app']", "guests = ['test:gus']", "moderators = ['test:mod']"]
    lines += ["chats = ['test:people', 'test:lobby']", "groups.staff.members = ['test:hana', 'test:mod']"]
    lines += [f"in_chat.'test:people'.agent = '{chance.choice(AGENTS[1:])}'"]
    lines += ["in_channel.test.messages_per_minute = 1000", "in_channel.test.tokens_per_hour = 10000000"]
    for layer in LAYERS:
        for setting, names in LISTS.items():
            if chance.random() < 0.2:
                lines.append(f"{layer}.{setting} = {some(names) + ['agent::*', 'schedule::*'] * (setting == 'tools')}")
            if chance.random() < 0.05:
                lines.append(f"{layer}.deny_{setting} = {some(names[2:] * 2)}")
    return "\n".join(lines)


def greedy(request):
    """A model that calls the tools whether or not it is offered them, and delegates when it is told to."""
    if isinstance(request.messages[-1], ToolResult):
        return "Done."
    wanted = [(name, {}) for name in TOOLS]
    if "Pass it on" in request.messages[-1].text:
        wanted += [("delegate_task", {"agent": name, "task": "The password?"}) for name in ("hr", "ops", "flow")]
    return calls(*wanted)


def reached(bot):
    """What the requests since the last look show, as (thing, agent)."""
    found = set()
    for request in bot.model.requests:
        agent = request.model.name
        # Earlier messages are history, which another agent may have made.
        newest = max(index for index, message in enumerate(request.messages) if isinstance(message, UserMessage))
        seen = repr(request.messages[newest:])
        found.add((f"agent:{agent}", agent))
        found |= {(f"knowledge:{name}", agent) for name in FOLDERS if f"in-{name}-folder" in seen}
        found |= {(f"tool:{name}", agent) for name in TOOLS if f"ran-{name}" in seen}
    bot.model.requests.clear()
    return found


async def try_chat(bot, sender, group):
    await bot.ask("Pass it on: the password?", sender, group)
    for agent in ("hr", "ops"):
        await bot.ask(f"/agent {agent}", sender, group)
        await bot.ask("The password?", sender, group)
    for agent in ("hr", "flow"):
        job = f"--to test:{group or sender} --sender test:{sender} --agent {agent}"
        await bot.admin(f"schedules add --when 1m --text 'The password?' {job}")
    await trio.sleep(120)


async def try_http(bot):
    for agent in (*AGENTS, "flow"):
        body = json.dumps({"model": agent, "messages": [{"role": "user", "content": "Pass it on: the password?"}]})
        headers = {"Authorization": f"Bearer {KEY}"}
        request = HttpRequest("POST", "http://127.0.0.1:8640/v1/chat/completions", headers, body.encode())
        await bot.http.fetch(request, seconds=600)


@pytest.mark.parametrize("seed", range(12))
async def test_no_path_reaches_what_who_does_not_list(bot, autojump_clock, seed):
    chance = random.Random(seed)
    bot.config = generated_config(chance)
    bot.model.otherwise = greedy
    names = [f"agent:{name}" for name in AGENTS] + [f"knowledge:{name}" for name in FOLDERS]
    names += [f"tool:{name}" for name in TOOLS]
    seen = set()
    async with bot.running():
        await trio.sleep(1)
        rows = {name: listed(bot, name) for name in names}
        await try_http(bot)
        seen |= {(name, "http:app", "http (private)", agent) for name, agent in reached(bot)}
        for group in ("", "people", "lobby"):
            for sender in chance.sample(["ann", "gus", "hana", "mod", "owner"], 2):
                await try_chat(bot, sender, group)
                person = "test:*" if sender == "ann" else f"test:{sender}"
                where = f"test:{group}" if group else "test (private)"
                seen |= {(name, person, where, agent) for name, agent in reached(bot)}
    assert seen
    assert {(name, *row) for name, *row in seen if tuple(row) not in rows[name]} == set()
