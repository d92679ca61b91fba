import pytest
import trio
from msgspec import structs

from sixgate.gateway import Refused, tool
from sixgate.gateway.store import people
from sixgate.gateway.testing import calls
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.rights import UNLIMITED


async def rights_of(bot, person):
    return await bot.host.people.permissions.resolve(f"test:{person}", SessionKey("test", person), True)


async def test_a_message_that_waited_through_its_senders_ban_reaches_no_model(bot, autojump_clock):
    bot.model.delay = 10
    async with bot.running():
        await bot.send("First", "bob", "club")
        await trio.sleep(1)
        queued = await bot.send("Second", "ann", "club")
        # `/ban` would drop the message. A ban that is only stored leaves it to the check before the turn.
        await bot.store.run(people.set_grant, "test:ann", "banned", "cli", bot.now())
        await bot.store.announce("grants")
        assert await bot.reply_to(queued) == "You no longer have access to this bot."
    assert [request.messages[-1].text for request in bot.model.requests] == ["First"]


async def test_a_downgrade_takes_tools_from_a_running_turn(bot, autojump_clock):
    ran = []
    bot.offer(tools=[tool(lambda: ran.append(True), name="launch", group="web")])
    bot.model.delay = 10
    bot.model.will(calls(("launch", {})), "Done.")
    async with bot.running():
        running = await bot.send("Go")
        await trio.sleep(1)
        await bot.admin("grant test:ann guest")
        assert await bot.reply_to(running) == "Done."
    assert not ran


@pytest.mark.parametrize(("written", "parent"), [("{}", "guest"), ("{ inherits = 'user' }", "user")])
async def test_a_custom_level_has_its_parents_rights_and_a_guests_by_default(bot, autojump_clock, written, parent):
    bot.config = f"""
        [permissions]
        levels.trial = {written}
        people = {{ "test:ann".level = "trial", "test:bob".level = "{parent}" }}
    """
    async with bot.running():
        roster = bot.host.people.permissions.roster
        assert structs.replace(await rights_of(bot, "ann"), level=parent) == await rights_of(bot, "bob")
        assert roster.rank("trial") == roster.rank(parent)


@pytest.mark.parametrize("days", [0, 1, 2])
async def test_a_pairing_code_lasts_three_days(bot, autojump_clock, days):
    async with bot.running():
        assert bot.host.people.paired(bot.host.people.pairing_code("test:eve", days)) == "test:eve"


async def test_a_pairing_code_is_refused_on_the_fourth_day(bot, autojump_clock):
    async with bot.running():
        code = bot.host.people.pairing_code("test:eve")
    await trio.sleep(3 * 86400)
    async with bot.running():
        with pytest.raises(Refused, match="expired"):
            bot.host.people.paired(code)


@pytest.mark.parametrize(
    ("grants", "person", "level", "problem"),
    [
        ([], "test:eve", "banned", "cannot grant or ban"),
        (["guest"], "test:eve", "guest", "take away the level `user`"),
        (["*"], "test:eve", "moderator", "take away the level `moderator`"),
        (["*"], "test:*", "guest", "Name one person"),
        (["*"], "test:eve", "wizard", "no level `wizard`"),
        (["*"], "test:spam", "user", "config file"),
    ],
)
async def test_a_grant_beyond_the_givers_rights_is_refused(bot, autojump_clock, grants, person, level, problem):
    bot.config = f"permissions = {{ banned = ['test:spam'], levels.user.grants = {grants} }}"
    async with bot.running():
        with pytest.raises(Refused, match=problem):
            await bot.host.people.grant(person, level, by="test:ann", rights=await rights_of(bot, "ann"))
        assert not bot.host.people.permissions.granted


async def test_a_ban_that_another_process_stores_takes_effect(bot, autojump_clock):
    async with bot.running():
        await bot.store.run(people.set_grant, "test:ann", "banned", "cli", bot.now())
        await bot.store.announce("grants")
        await trio.sleep(1)
        assert await rights_of(bot, "ann") is None


async def test_someone_let_in_by_a_wildcard_has_its_level(bot, autojump_clock):
    async with bot.running():
        assert await bot.host.people.permissions.level_of("test:eve") == "user"


@pytest.mark.parametrize("limited", ["tools", "hosts", "memory"])
def test_each_of_an_agents_capabilities_narrows_rights_alone(limited):
    capabilities = {"tools": ("*",), "hosts": ("*",), "memory": ("*",), limited: ("this",)}
    allowed = getattr(UNLIMITED.narrowed(**capabilities), limited)
    assert allowed.permits("this")
    assert not allowed.permits("that")


@pytest.mark.parametrize("memory", [(), ("*",)])
def test_an_agent_with_the_same_limit_on_tools_and_hosts_is_limited(memory):
    assert not UNLIMITED.narrowed(tools=("that",), hosts=("that",), memory=memory).tools.permits("this")


async def test_the_denials_of_all_layers_add_up(bot, autojump_clock):
    bot.config = """
        [permissions]
        levels.user.deny_hosts = ["a.example"]
        people."test:ann".deny_hosts = ["b.example"]
    """
    async with bot.running():
        hosts = (await rights_of(bot, "ann")).hosts
    assert [hosts.permits(f"{name}.example") for name in "abc"] == [False, False, True]


async def test_a_folder_granted_to_guests_is_not_kept_from_users(bot, autojump_clock, tmp_path):
    (tmp_path / "faq").mkdir()
    bot.config = "knowledge.faq.folder = 'faq'\npermissions.levels.guest.memory = ['knowledge:faq']"
    async with bot.running():
        assert (await rights_of(bot, "ann")).memory.permits("knowledge:faq")
