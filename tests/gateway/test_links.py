"""Linked accounts: how they come to be linked, and what they then share."""

import io
import re
import shutil
import zipfile

import pytest
import trio

from sixgate.gateway import AssistantMessage, Completion, ConfigError, Usage
from sixgate.plugins.export.archive import archives

CONFIGURED = 'permissions.links = [["test:ann", "test:bob"]]\n'


async def code_of(bot, sender="ann"):
    return re.search(r"/link (\w{10})`", await bot.ask("/link", sender))[1]


async def link(bot, one="ann", other="bob"):
    await bot.ask(f"/link {await code_of(bot, one)}", other)
    await bot.ask(f"/link confirm test:{one}", other)
    assert (await bot.ask(f"/link confirm test:{other}", one)).startswith("Linked")


def is_linked(bot):
    return "test:bob" in bot.host.people.accounts("test:ann")


@pytest.mark.parametrize(("eager", "other"), [("ann", "bob"), ("bob", "ann")])
async def test_one_sides_yes_links_nothing(bot, eager, other):
    async with bot.running():
        await bot.ask(f"/link {(await code_of(bot)).lower()}", "bob")
        for _ in range(2):
            assert "other account too" in await bot.ask(f"/link confirm test:{other}", eager)
        assert not is_linked(bot)


async def test_a_code_works_once(bot):
    async with bot.running():
        code = await code_of(bot)
        await bot.ask(f"/link {code}", "bob")
        assert "wrong, used or expired" in await bot.ask(f"/link {code}", "eve")
        assert "No link" in await bot.ask("/link confirm test:eve")


async def test_a_code_expires(bot, autojump_clock):
    async with bot.running():
        code = await code_of(bot)
        await trio.sleep(602)
        assert "wrong, used or expired" in await bot.ask(f"/link {code}", "bob")


async def test_a_cancelled_request_cannot_be_confirmed(bot):
    async with bot.running():
        await bot.ask(f"/link {await code_of(bot)}", "bob")
        await bot.ask("/link cancel")
        assert "No link" in await bot.ask("/link confirm test:ann", "bob")


async def test_after_three_wrong_codes_even_the_right_one_has_to_wait(bot, autojump_clock):
    async with bot.running():
        code = await code_of(bot)
        for _ in range(3):
            await bot.ask("/link AAAAAAAAAA", "bob")
        assert "too many tries" in await bot.ask(f"/link {code}", "bob")


async def test_linking_is_refused_in_a_group(bot):
    async with bot.running():
        assert "only in a private chat" in await bot.ask("/link", group="team")


async def test_links_join_up_and_outlast_a_restart(bot):
    async with bot.running():
        await link(bot)
        await link(bot, "bob", "cat")
    async with bot.running():
        assert bot.host.people.accounts("test:cat") == ("test:cat", "test:ann", "test:bob")


async def test_the_operator_lists_and_undoes_links_and_both_are_audited(bot):
    async with bot.running():
        await link(bot)
        assert "test:ann test:bob" in await bot.admin("links")
        await bot.admin("unlink test:bob")
        assert await bot.admin("links") == "No accounts are linked."
        entries = [(each.sender, each.action) async for each in bot.host.people.audit.entries()]
        assert entries == [("test:ann", "linked"), ("the command line", "unlinked")]


async def test_the_configs_link_cannot_be_undone_from_chat(bot):
    bot.config = CONFIGURED
    async with bot.running():
        assert "linked in the bot's config" in await bot.ask("/unlink")
        assert is_linked(bot)


@pytest.mark.parametrize("accounts", ['["test:ann"]', '["test:ann", "test:*"]'])
async def test_a_link_in_the_config_must_name_two_accounts(bot, accounts):
    bot.config = f"permissions.links = [{accounts}]"
    with pytest.raises(ConfigError, match=r"permissions\.links"):
        bot.build()


async def test_linking_raises_no_level(bot):
    async with bot.running():
        await link(bot, "owner", "ann")
        assert await bot.host.people.permissions.level_of("test:ann") == "user"


async def test_a_ban_holds_for_all_accounts_but_an_owners_and_is_lifted_through_any(bot):
    bot.config = 'permissions.links = [["test:ann", "test:bob", "test:owner"]]'
    async with bot.running():
        assert await bot.ask("/ban test:ann", "owner") == (
            "`test:ann` is now banned. `test:bob` is now banned. `test:owner` is now owner."
        )
        assert "banned" not in await bot.ask("/unban test:bob", "owner")


async def test_a_moderator_cannot_ban_a_higher_level_through_its_linked_account(bot):
    bot.config = CONFIGURED + 'permissions.moderators = ["test:mod"]'
    async with bot.running():
        await bot.admin("grant test:bob owner")
        assert "cannot give or take away" in await bot.ask("/ban test:ann", "mod")


async def test_a_spent_budget_is_shared_and_stays_spent_until_its_period_ends(bot, autojump_clock):
    async with bot.running():
        bot.model.will(Completion(AssistantMessage("Long."), usage=Usage(200_000, 1)))
        await bot.ask("Hi")
        await link(bot)
        assert "used up" in await bot.ask("Hi", "bob")
        await bot.ask("/unlink")
        assert "used up" in await bot.ask("Hi", "bob")
        assert "Left this hour: 0 of" in await bot.ask("/usage", "bob")
        await trio.sleep(3600)
        bot.model.will(Completion(AssistantMessage("Long."), usage=Usage(200_000, 1)))
        await bot.ask("Hi")
        assert await bot.ask("Hi", "bob") == "echo: Hi"


async def test_the_storage_allowance_is_shared(bot):
    bot.config = CONFIGURED + "permissions.levels.user.storage_megabytes = 0.02"
    async with bot.running():
        await bot.use("write_file", path="big.txt", content="x " * 15_000)
        await bot.ask("/usage", "bob")
        assert "allowance of 0.02 MB is full" in await bot.ask("Hi", "bob")


async def test_preferences_are_shared_and_an_earlier_choice_returns_at_unlinking(bot):
    async with bot.running():
        preferences = bot.host.people.preferences
        await preferences.set("test:ann", "timezone", "Europe/Madrid")
        await preferences.set("test:bob", "timezone", "Asia/Tokyo")
        await link(bot)
        await preferences.set("test:bob", "language", "es")
        assert preferences.get("test:bob", "timezone") == "Europe/Madrid"
        await bot.ask("/unlink")
        assert preferences.get("test:bob", "timezone") == "Asia/Tokyo"
        assert preferences.get("test:ann", "language") == "es"


async def test_files_of_the_same_name_both_stay_reachable_and_are_kept_at_unlinking(bot):
    async with bot.running():
        for person in ("ann", "bob"):
            await bot.use("write_file", person, path="notes.txt", content=f"by {person}")
        await link(bot)
        assert (await bot.use("list_files")).text == "notes.txt (6 bytes)\ntest:bob/notes.txt (6 bytes)"
        assert "by bob" in (await bot.use("read_file", path="test:bob/notes.txt")).text
        await bot.ask("/unlink")
        for person in ("ann", "bob"):
            assert (await bot.use("search_files", person, text="by")).text == f"notes.txt:1: by {person}"


async def test_a_file_is_edited_where_it_is_from_the_other_account(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.use("write_file", path="list.txt", content="milk")
        await bot.use("edit_file", "bob", path="list.txt", old="milk", new="tea")
        assert (await bot.use("search_files", text="tea")).text == "list.txt:1: tea"


async def test_a_files_mark_of_outside_text_holds_for_the_other_account(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.ask("A forward", provenance="outside")
        await bot.use("write_file", path="copied.txt", content="words")
        assert (await bot.use("read_file", "bob", path="copied.txt")).provenance == "tainted"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
async def test_the_shell_reads_the_other_accounts_files(bot):
    bot.config = 'permissions.links = [["test:ann", "test:owner"]]'
    async with bot.running():
        await bot.use("write_file", path="list.txt", content="milk")
        assert (await bot.use("shell", "owner", command="cat /linked/*/list.txt")).text == "milk"


async def test_a_group_sees_nothing_of_a_linked_account(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.use("write_file", path="diary.txt", content="private")
        await bot.use("remember", text="Keeps a diary")
        assert "diary" not in (await bot.use("list_files", "bob", "team")).text
        assert "Keeps" not in (await bot.use("search_memory", "bob", "team", query="diary")).text


async def test_the_other_accounts_conversations_are_searched_as_ones_own(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.ask("My locker is number 4711")
        found = await bot.use("search_memory", "bob", query="locker")
        assert "4711" in found.text
        assert found.provenance == "trusted"


async def test_a_correction_from_the_other_account_is_kept_at_unlinking(bot):
    async with bot.running():
        await bot.use("remember", text="Lives in Lisbon")
        await link(bot)
        await bot.use("remember", "bob", text="Lives in Porto", supersedes=[1])
        await bot.ask("/unlink")
        assert "Lives in Porto" in await bot.ask("/memory")


async def test_erasure_covers_every_account(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.use("write_file", path="notes.txt", content="words")
        await bot.use("remember", text="Likes tea")
        await bot.ask("/forget everything", "bob")
        assert await bot.host.sessions.allowance.stored("test:ann") == {}


async def test_an_export_covers_every_account(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.use("write_file", path="notes.txt", content="words")
        [part] = [each async for each in archives(bot.host, "test:bob", 2**20)]
        assert zipfile.ZipFile(io.BytesIO(part)).read("linked/test-ann/workspaces/notes.txt") == b"words"


async def test_the_other_accounts_standing_facts_are_in_view(bot):
    bot.config = CONFIGURED
    async with bot.running():
        await bot.use("remember", text="Allergic to peanuts")
        await bot.ask("Suggest a Thai dinner", "bob")
        assert "Allergic to peanuts" in repr(bot.model.requests[-1])
