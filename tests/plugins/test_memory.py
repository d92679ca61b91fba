import re

import pytest
import trio

from sixgate.gateway import Ruling
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.testing import calls


def last_prompt(bot):
    return repr(bot.model.requests[-1])


async def test_what_is_learned_in_private_reaches_its_owner_once_and_nobody_else(bot, autojump_clock):
    async with bot.running():
        await bot.use("remember", text="The locker word is pelican", kind="finding")
        await bot.ask("My bike is called Heron")
        for sender, group in [("bob", ""), ("ann", "club"), ("owner", "")]:
            await bot.ask("What is the locker word?", sender, group)
            await bot.use("search_memory", sender, group, query="locker bike")
            assert not re.search("pelican|Heron", last_prompt(bot))
    async with bot.running():
        await bot.ask("/new")
        await bot.ask("What is the weather like?")
        assert "pelican" not in last_prompt(bot)
        bot.model.will("Hm.", "Hm.")
        for _ in range(2):
            await bot.ask("What is the locker word?")
            assert last_prompt(bot).count("pelican") == 1
        assert "User: My bike is called Heron" in (await bot.use("search_memory", query="bikes")).text
        assert "privately" in await bot.ask("/memory", "ann", "club")
        await trio.sleep(1)
    assert "pelican" in bot.channel.texts("ann")[-1]
    assert "pelican" not in "".join(bot.channel.texts("club"))


async def test_a_shared_scope_needs_the_right_and_an_approval(bot, autojump_clock):
    bot.config = "memory.shared = ['faq']\npermissions.people.'test:bob'.memory = ['shared:faq']"
    async with bot.running():
        assert "not open to this user" in (await bot.use("remember", text="x", scope="shared:faq")).text
        bot.model.will(calls(("remember", {"text": "The office opens at nine", "scope": "shared:faq"})))
        asking = await bot.send("Share it", "owner")
        await trio.sleep(1)
        await bot.ask("/approve", "owner")
        await bot.reply_to(asking)
        for sender, sees in [("bob", True), ("ann", False)]:
            await bot.ask("When does the office open?", sender)
            assert ("nine" in last_prompt(bot)) == sees


async def test_resuming_follows_references_and_leaves_out_what_is_superseded(bot, autojump_clock):
    bot.config = "memory.standing_tokens = 0"
    async with bot.running():
        await bot.use("remember", text="Budget is 100")
        await bot.use("remember", text="Unrelated")
        await bot.use("remember", text="Go by train", kind="decision", refers_to=[1])
        await bot.use("remember", text="Budget is 200", kind="correction", supersedes=[1])
        assert "no thought #3" in (await bot.use("remember", "bob", text="x", refers_to=[3])).text
        assert "no such memory" in await bot.ask("/resume 3", "bob")
        assert await bot.ask("/resume #3") == "Started afresh from #3, #4."
        await bot.ask("And the budget?")
    assert re.findall(r"Budget is \d+|train|Unrelated", last_prompt(bot)) == ["train", "Budget is 200"]


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("我的储物柜密码是鹈鹕", "密码"),
        ("東京でラーメンを食べた", "ラーメン"),
        ("어제 서울에서 친구를 만났다", "서울"),
        ("Я купила красные туфли", "красный"),
        ("We went to a Café", "going cafes"),
        ("near the door", '"door" NEAR(a b) OR * -- \0 \ud83e'),
    ],
    ids=range(6),
)
async def test_search_works_in_any_script_and_has_no_syntax(bot, said, query):
    async with bot.running():
        await bot.ask(said)
        assert said in (await bot.host.memory.search(query, owner="test:ann"))[0].text


class AllowsEverything:
    async def review(self, tool, arguments, turn):
        return Ruling("allow", despite_outside_text=True)


async def test_forgetting_leaves_no_byte_in_the_data_directory_and_spares_the_others(bot, tmp_path):
    bot.store = SqliteDatabase(tmp_path / "data")
    bot.offer(approvers=[AllowsEverything()])
    bot.model.otherwise = lambda request: "On pelicans." if request.system.startswith("Summarise") else "Fine."
    async with bot.running():
        await bot.ask("Herons are grey", "bob", "club")
        for group in ("", "club"):
            for _ in range(3):
                await bot.ask("The word is pelican " * 300, "ann", group)
            await bot.use("remember", "ann", group, text="pelican")
            await bot.use("search_memory", "ann", group, query="pelican")
            await bot.ask("/compact", "owner" if group else "ann", group)
        await bot.use("write_file", path="pelican.txt", content="pelican")
        assert "for good" in await bot.ask("/forget")
        assert "erased" in await bot.ask("/forget everything")
        for path in (tmp_path / "data").rglob("*"):
            assert "pelican" not in path.name
            assert not (path.is_file() and b"pelican" in path.read_bytes()), path
        assert "Herons" in (await bot.use("search_memory", "bob", "club", query="heron")).text
        assert "pelican" not in last_prompt(bot)
        await bot.ask("Hi")
        assert len(bot.model.requests[-1].messages) == 1


async def test_a_turn_that_runs_meanwhile_cannot_write_back_what_was_forgotten(bot, autojump_clock):
    async with bot.running():
        await bot.ask("pelican", "ann", "club")
        bot.model.delay = 10
        running = await bot.send("Hi", "bob", "club")
        await trio.sleep(1)
        await bot.admin("forget test:ann")
        assert await bot.reply_to(running) == "echo: Hi"
        await bot.ask("Again", "bob", "club")
    assert "pelican" not in last_prompt(bot)
