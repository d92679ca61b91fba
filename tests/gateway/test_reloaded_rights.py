"""Work that is in progress at a reload keeps no right that the new config takes away."""

import pytest
import trio

from sixgate.gateway import SessionKey, tool
from sixgate.gateway.testing import calls
from sixgate.plugins.memory.knowledge.indexer import Indexer
from sixgate.plugins.memory.knowledge.settings import configured

SALARY = "What is the salary band for engineers?"
SEARCH = calls(("search_documents", {"query": SALARY}))
HR = """
    knowledge.hr.folder = "hr"
    permissions.groups.hr = { members = ["test:ann"], memory = ["knowledge:hr"] }
    workflows.pay.steps = [{ agent = "default", prompt = "Hello" }, { agent = "default", prompt = "{{ input }}" }]
"""


@pytest.fixture
def hr(bot, tmp_path, monkeypatch):
    async def indexed_by_hand(self, task_status):
        task_status.started()
        await trio.sleep_forever()

    monkeypatch.setattr(Indexer, "serve", indexed_by_hand)
    (tmp_path / "hr").mkdir()
    (tmp_path / "hr" / "bands.md").write_text("The salary band for engineers ends at 91000.")
    bot.config = HR
    bot.model.delay = 100


async def begin(bot, text):
    """Index the folder, and leave a turn of Ann's in its first model call."""
    await Indexer("hr", configured(bot.host)["hr"], bot.host).refresh()
    message = await bot.send(text)
    await trio.sleep(10)
    return message


def model_saw_salary(bot):
    return "91000" in repr([request.messages for request in bot.model.requests])


@pytest.mark.parametrize("members", [["ann"], ["bob"], ["ann", "bob"], ["bob", "ann"]])
async def test_a_running_turn_finds_documents_by_the_latest_config(bot, hr, members, autojump_clock):
    bot.model.will(SEARCH, "Done.")
    async with bot.running():
        message = await begin(bot, "Hello")
        for member in members:
            bot.config = HR.replace("test:ann", f"test:{member}")
            await bot.reload()
            await trio.sleep(10)
        assert await bot.reply_to(message) == "Done."
    assert model_saw_salary(bot) == (members[-1] == "ann")


@pytest.mark.parametrize("member", ["ann", "bob"])
async def test_renaming_a_channel_lets_no_running_turn_keep_a_right(bot, hr, member, autojump_clock):
    bot.config = HR + "channels.old.kind = 'memory'"
    async with bot.running():
        permissions = bot.host.people.permissions
        await begin(bot, "Hello")
        bot.config = HR.replace("test:ann", f"test:{member}") + "channels.new.kind = 'memory'"
        await bot.reload()
        rights = await permissions.resolve("test:ann", SessionKey("old", "ann"), True)
        assert rights.memory.permits("knowledge:hr") == (member == "ann")


async def test_removing_a_folder_and_its_group_opens_it_to_no_running_turn(bot, hr, autojump_clock):
    bot.config = HR.replace("test:ann", "test:bob")
    bot.model.will(SEARCH, "Done.")
    async with bot.running():
        message = await begin(bot, "Hello")
        bot.config = ""
        await bot.reload()
        await bot.reply_to(message)
    assert not model_saw_salary(bot)


@pytest.mark.parametrize("leaves", ["never", "by reload", "on the platform"])
async def test_each_step_of_a_workflow_gets_documents_by_the_rights_of_the_moment(bot, hr, leaves, autojump_clock):
    class Platform:
        groups = ("hr",)

        async def groups_of(self, sender):
            return self.groups

    platform = Platform()
    if leaves == "on the platform":
        bot.offer(memberships=[platform])
        bot.config = HR.replace("test:ann", "test:bob")
    async with bot.running():
        await begin(bot, f"/run pay {SALARY}")
        platform.groups = ()
        if leaves == "by reload":
            bot.config = HR.replace("test:ann", "test:bob")
            await bot.reload()
        await trio.sleep(300)
    assert len(bot.model.requests) == 2
    assert model_saw_salary(bot) == (leaves == "never")


async def test_an_approved_call_does_not_run_for_someone_whom_a_reload_has_removed(bot, autojump_clock):
    ran = []
    bot.offer(tools=[tool(lambda: ran.append(True), name="launch", group="web")])
    bot.config = "approvals.rules = [{ decision = 'ask' }]\n"
    bot.model.will(calls(("launch", {})), "Done.")
    async with bot.running():
        message = await bot.send("Go")
        await trio.sleep(5)
        bot.config += "permissions.users = []"
        await bot.reload()
        [question] = await bot.host.approvals.pending()
        await bot.ask(f"/approve {question.code}", "owner")
        assert await bot.reply_to(message) == "You no longer have access to this bot."
    assert not ran


async def test_a_running_turn_asks_the_approvers_of_the_new_config(bot, autojump_clock):
    bot.config = "approvals.rules = [{ decision = 'ask' }]\npermissions.moderators = ['test:mod']"
    bot.model.delay = 100
    bot.model.will(calls(("delete_file", {"path": "dismissals.md"})), "Done.")
    async with bot.running():
        await bot.send("Go")
        await trio.sleep(5)
        bot.config = bot.config.replace("test:mod", "test:max")
        await bot.reload()
        await trio.sleep(120)
        assert not bot.channel.texts("mod")
        assert "dismissals.md" in bot.channel.texts("max")[0]


async def test_an_alert_from_the_old_config_goes_to_the_new_owners(bot, autojump_clock):
    bot.model.delay = 100
    async with bot.running():
        await bot.send("Go")
        old = bot.host
        bot.config = "permissions.owners = ['test:max']"
        await bot.reload()
        await old.post.tell_owners("Alert", once="alert")
        await trio.sleep(5)
    assert (bot.channel.texts("owner"), bot.channel.texts("max")) == ([], ["Alert"])


@pytest.mark.parametrize(("creator", "reminded"), [("ann", False), ("cat", True)])
async def test_reminders_go_by_the_new_config_while_an_old_turn_runs(bot, autojump_clock, creator, reminded):
    bot.config = "permissions.users = ['test:ann', 'test:bob']"
    bot.model.delay = 250
    async with bot.running():
        await bot.send("A slow question", "bob")
        await bot.ask("/remind 2m tea")
        bot.config = bot.config.replace("ann", "cat")
        await bot.reload()
        await bot.ask("/remind 1m tea", "cat")
        await trio.sleep(130)
        assert ("Reminder: tea" in "".join(bot.channel.texts(creator))) == reminded
        assert "paused" not in await bot.ask("/schedules", "cat")


async def test_the_old_config_pauses_no_schedule_of_someone_who_has_just_been_let_in(bot, autojump_clock, caplog):
    bot.config = "permissions.users = ['test:bob']"
    bot.model.delay = 250
    async with bot.running():
        await bot.send("A slow question", "bob")
        bot.config = "permissions.users = ['test:*']"
        await bot.reload()
        for number in range(10):
            await bot.ask("/remind 1m tea", f"new{number}")
        await trio.sleep(130)
    assert "is paused" not in caplog.text


@pytest.mark.parametrize("earlier_reloads", [0, 2])
async def test_the_new_config_stays_up_for_the_old_ones_turns_at_a_stop(bot, autojump_clock, earlier_reloads):
    class Directory:
        """Like a platform's, it can be asked only while its config runs."""

        is_up = False

        async def serve(self, task_status):
            self.is_up = True
            task_status.started()
            try:
                await trio.sleep_forever()
            finally:
                self.is_up = False

        async def groups_of(self, sender):
            assert self.is_up
            return ()

    bot.config = "permissions.groups.staff.members = []"
    bot.model.delay = 3
    bot.model.will(calls(("schedules", {})), "Done.")
    async with bot.running():
        await bot.send("Go")
        await trio.sleep(1)
        for _ in range(earlier_reloads):
            await bot.reload()
        directory = Directory()
        bot.offer(memberships=[directory], services=[directory])
        await bot.reload()
    assert bot.channel.texts("ann") == ["Done."]


@pytest.mark.parametrize("change", ["", "permissions.users = []", "permissions.levels.user.deny_agents = ['pay']"])
async def test_a_workflow_takes_no_further_step_for_someone_who_has_lost_it(bot, autojump_clock, change):
    paid = []
    bot.offer(workflow_steps={"transfer": lambda state: paid.append(True)})
    bot.config = "workflows.pay.steps = [{ agent = 'default' }, { call = 'transfer' }]\n"
    bot.model.delay = 100
    async with bot.running():
        message = await bot.send("/run pay Ann")
        await trio.sleep(5)
        bot.config += change
        await bot.reload()
        reply = await bot.reply_to(message)
    assert bool(paid) == (not change)
    assert ("no longer" in reply) == bool(change)
