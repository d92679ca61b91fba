"""A person's copy of their own data, and backups of the declared folders."""

import hashlib
import io
import random
import socket
import tarfile
import zipfile

import pytest
import trio

from sixgate.gateway import DeliveryError, Files
from sixgate.gateway.testing import calls
from sixgate.plugins.backup.unpacking import unpack
from tests.command import sixgate


def parts(bot, chat="ann"):
    return [file.data for reply, _ in bot.channel.sent if reply.session.chat == chat for file in reply.files]


def unpacked(archives):
    opened = [zipfile.ZipFile(io.BytesIO(archive)) for archive in archives]
    return {name: archive.read(name) for archive in opened for name in archive.namelist()}


def own_folder(bot, tmp_path):
    bot.store.declare_files(Files("drawings", tmp_path / "art"))
    hers = bot.store.files["drawings"].of("test:ann")
    hers.mkdir(parents=True)
    return hers


async def test_an_export_from_a_group_is_private_and_has_nobody_elses_words(bot, autojump_clock):
    bot.model.will("One.", "Two.", "Three.")
    async with bot.running():
        await bot.ask("in private")
        await bot.ask("the words of bob", "bob", "club")
        await bot.ask("in the club", "ann", "club", quote="the words of bob")
        await bot.ask("/export", "ann", "club", quote="the words of bob")
    everything = b"".join(unpacked(parts(bot)).values())
    assert all(words in everything for words in (b"in private", b"in the club", b"One.", b"Three."))
    assert not any(words in everything for words in (b"bob", b"Two."))
    assert not parts(bot, "club")


async def test_a_large_export_comes_in_parts_that_the_channel_takes(bot, autojump_clock, tmp_path):
    data = random.Random(1).randbytes(2_500_000)
    (own_folder(bot, tmp_path) / "big").write_bytes(data)
    async with bot.running():
        assert "parts" in await bot.ask("/export")
    assert max(map(len, parts(bot))) <= bot.channel.max_file_bytes
    files = unpacked(parts(bot))
    assert files["drawings/big"] + files["drawings/big.2"] + files["drawings/big.3"] == data


async def test_an_export_follows_no_link(bot, autojump_clock, tmp_path):
    folder = own_folder(bot, tmp_path)
    (tmp_path / "art/other").write_text("not hers")
    (folder / "file").symlink_to(tmp_path / "art/other")
    (folder / "folder").symlink_to(tmp_path / "art")
    (folder / "own").write_text("hers")
    async with bot.running():
        await bot.ask("/export")
    assert [name for name in unpacked(parts(bot)) if name.startswith("drawings")] == ["drawings/own"]


async def test_there_is_one_export_an_hour(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/export")
        assert "one export an hour" in await bot.ask("/export")
        await trio.sleep(3600)
        assert "copy of your data" in await bot.ask("/export")


async def test_an_export_that_cannot_be_delivered_is_not_kept(bot, autojump_clock):
    async with bot.running():
        bot.channel.faults.append(DeliveryError("blocked", permanent=True))
        assert "could not deliver" in await bot.ask("/export")
        assert not await bot.host.post.undelivered()


async def test_an_export_has_the_files_that_the_person_saved_in_groups_and_no_others(bot, autojump_clock):
    bot.config = "agents.default.tools = ['*']\npermissions.levels.user.tools = ['*']"
    async with bot.running():
        for sender in ("ann", "bob"):
            bot.model.will(calls(("write_file", {"path": f"notes/{sender}.txt", "content": sender})), "Saved.")
            await bot.ask("Save it", sender, "club")
        await bot.ask("/export")
    assert [data for name, data in unpacked(parts(bot)).items() if name.startswith("groups/")] == [b"ann"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_a_custom_workspace_folder_is_backed_up_restored_and_exported(tmp_path, port):
    (tmp_path / "config.toml").write_text(CONFIG.replace("PORT", str(port)))
    assert "nothing is stored" in sixgate("export", "terminal:ann", home=tmp_path).stderr
    digest = hashlib.sha256(b"terminal:ann").hexdigest()[:16]
    note = tmp_path / f"elsewhere/terminal-ann-{digest}/note"
    note.parent.mkdir(parents=True)
    note.write_text("kept")
    assert "elsewhere" in sixgate("backup", "all.tar.gz", home=tmp_path).stdout
    note.write_text("changed")
    assert "Restored" in sixgate("restore", "all.tar.gz", home=tmp_path).stdout
    assert note.read_text() == "kept"
    assert [path.read_text() for path in tmp_path.glob("data/replaced-*/workspaces/*/note")] == ["changed"]
    assert "Wrote" in sixgate("export", "terminal:ann", home=tmp_path).stdout
    assert unpacked([(tmp_path / "terminal-ann.zip").read_bytes()]) == {"workspaces/note": b"kept"}


def test_a_restore_brings_back_links_and_permissions(tmp_path, port):
    (tmp_path / "config.toml").write_text(CONFIG.replace("PORT", str(port)))
    sixgate("sessions", home=tmp_path)  # makes the store
    folder = tmp_path / "elsewhere/ann/project"
    folder.mkdir(mode=0o750, parents=True)
    (folder / "script").write_text("kept")
    (folder / "script").chmod(0o555)
    (folder / "twin").hardlink_to(folder / "script")
    links = {"near": "script", "absolute": "/workspace/project/script", "up": ".."}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    sixgate("backup", "all.tar.gz", home=tmp_path)
    assert "Restored" in sixgate("restore", "all.tar.gz", home=tmp_path).stdout
    assert {path.name: str(path.readlink()) for path in folder.iterdir() if path.is_symlink()} == links
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "script")] == [0o750, 0o555]
    assert (folder / "twin").read_text() == "kept"


@pytest.mark.parametrize("name", ["sixgate.db", "../escaped", "workspaces/../../escaped", "workspaces/out/escaped"])
def test_a_backup_with_a_link_outside_its_folders_is_refused(tmp_path, name):
    (tmp_path / "unpacked/workspaces").mkdir(parents=True)
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        for each in ("workspaces/out", name):
            entry = tarfile.TarInfo(each)
            entry.type, entry.linkname = tarfile.SYMTYPE, str(tmp_path)
            archive.addfile(entry)
    with tarfile.open(tmp_path / "bad.tar") as archive, pytest.raises(tarfile.TarError):
        unpack(archive, tmp_path / "unpacked")
    assert not (tmp_path / "escaped").is_symlink()


CONFIG = """
gateway.data_dir = "data"
workspace.folder = "elsewhere"
providers.main = { kind = "openai", base_url = "http://127.0.0.1:PORT/v1", api_key = "not-a-real-key" }
agents.default.model = "main/model"
"""
