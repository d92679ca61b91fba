"""Daemons on one store must see one workspace folder. A restart with another folder stands for a second machine."""

import shutil

import pytest
import trio

from sixgate.gateway import Refused
from sixgate.plugins.export.pieces import pieces


@pytest.fixture
async def cluster(bot, monkeypatch):
    """A file has been saved on the first machine, and the config is now the second's."""
    monkeypatch.setattr(bot.store, "shared", True)
    bot.config = 'workspace.folder = "first"'
    async with bot.running():
        await bot.ask("Hello", "owner")
        await bot.use("write_file", "owner", path="notes.txt", content="milk")
    bot.config = 'workspace.folder = "second"'
    return bot


@pytest.mark.parametrize(
    ("tool", "arguments"), [("read_file", {"path": "notes.txt"}), ("write_file", {"path": "a.txt", "content": "b"})]
)
async def test_a_daemon_with_another_folder_refuses_file_tools(cluster, tool, arguments):
    async with cluster.running():
        result = await cluster.use(tool, "owner", **arguments)
    assert "Files are unavailable" in result.text
    assert not list(cluster.folder.glob("second/*/*"))


async def test_owners_are_told_of_another_folder_with_the_fix(cluster, autojump_clock):
    async with cluster.running():
        await trio.sleep(120)
    [alert] = [text for text in cluster.channel.texts("owner") if "workspace.folder" in text]
    assert str(cluster.folder / "second") in alert


async def test_an_erasure_that_cannot_reach_the_files_says_so(cluster):
    async with cluster.running():
        with pytest.raises(Refused, match="not all"):
            await cluster.host.sessions.forget("test:owner", by="test:owner")


async def test_an_export_that_cannot_reach_the_files_is_refused_with_the_fix(cluster):
    async with cluster.running():
        with pytest.raises(Refused, match=r"workspace\.folder"):
            await anext(pieces(cluster.host, "test:owner"))


async def test_a_person_can_export_as_soon_as_the_folder_is_back(cluster):
    cluster.channel.max_file_bytes = 2**20
    async with cluster.running():
        assert "Files are unavailable" in await cluster.ask("/export", "owner")
        shutil.move(cluster.folder / "first", cluster.folder / "second")
        assert "a copy of your data" in await cluster.ask("/export", "owner")


async def test_the_same_folder_under_another_path_is_accepted(cluster):
    shutil.move(cluster.folder / "first", cluster.folder / "second")
    async with cluster.running():
        assert "milk" in (await cluster.use("read_file", "owner", path="notes.txt")).text


async def test_a_new_folder_is_accepted_once_it_has_the_marker_that_the_log_names(cluster, caplog):
    async with cluster.running():
        await cluster.use("read_file", "owner", path="notes.txt")
        marker = cluster.folder / caplog.text.partition("create the empty file `")[2].partition("`")[0]
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
        await cluster.use("write_file", "owner", path="a.txt", content="eggs")
        assert "eggs" in (await cluster.use("read_file", "owner", path="a.txt")).text


async def test_files_work_on_each_store(stored):
    async with stored.running():
        await stored.use("write_file", "owner", path="a.txt", content="eggs")
        assert "eggs" in (await stored.use("read_file", "owner", path="a.txt")).text
