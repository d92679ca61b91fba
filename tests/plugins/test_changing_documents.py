"""Documents change, and the config is reloaded, while a folder is being indexed."""

import pytest
import trio

from sixgate.plugins.documents import Document
from sixgate.plugins.memory.knowledge.folder import Folder


@pytest.fixture
def docs(bot, tmp_path, monkeypatch):
    """A folder in which each document takes ten seconds to read."""
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "bands.md").write_text("The salary band for engineers ends at 91000.")
    bot.config = "knowledge.help.folder = 'docs'\n"

    async def read(self, path):
        text = (folder / path).read_text()
        await trio.sleep(10)
        return Document(text)

    monkeypatch.setattr(Folder, "read", read)
    return folder


def add_many(docs):
    for number in range(40):
        (docs / f"new{number:02}.md").write_text(f"Minutes of meeting {number}.")


async def passages(bot):
    rows = await bot.store.run(lambda sql: sql.execute("SELECT text FROM passages WHERE source != ''").fetchall())
    return sorted(text for (text,) in rows)


@pytest.mark.parametrize("change", ["deleted", "edited"])
async def test_a_long_import_does_not_keep_withdrawn_text_in_use(bot, docs, autojump_clock, change):
    async with bot.running():
        await trio.sleep(30)
        add_many(docs)
        await trio.sleep(65)
        if change == "deleted":
            (docs / "bands.md").unlink()
        else:
            (docs / "bands.md").write_text("Ask HR about the salary band.")
        await trio.sleep(80)
        await bot.ask("What is the salary band for engineers?")
        assert "91000" not in repr(bot.model.requests[-1].messages)


async def test_changes_and_reloads_during_an_import_leave_each_passage_once(bot, docs, autojump_clock):
    add_many(docs)
    async with bot.running():
        await trio.sleep(15)
        (docs / "new30.md").unlink()
        (docs / "new08.md").write_text("Corrected minutes.")
        for _ in range(3):
            await trio.sleep(125)
            await bot.reload()
        await trio.sleep(300)
        assert await passages(bot) == sorted(file.read_text() for file in docs.iterdir())


async def test_a_reload_between_two_owners_repeats_no_alert(bot, docs, autojump_clock, monkeypatch):
    async def tell_slowly(self, *args, **options):
        await tell(self, *args, **options)
        await trio.sleep(2)

    monkeypatch.setattr("sixgate.plugins.memory.knowledge.indexer.MAX_CHARACTERS", 5)
    bot.config += "permissions.owners = ['test:owner', 'test:max']"
    async with bot.running():
        tell = type(bot.host.post).tell
        monkeypatch.setattr(type(bot.host.post), "tell", tell_slowly)
        await trio.sleep(11)
        await bot.reload()
        await trio.sleep(100)
    assert [len(bot.channel.texts(owner)) for owner in ("owner", "max")] == [1, 1]
