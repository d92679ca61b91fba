import os
import re

import pytest
import trio

from sixgate.gateway import ConfigError
from sixgate.gateway.testing import calls
from sixgate.plugins.workspace.workspaces import Workspaces
from tests.programs import require


def workspace(bot, owner):
    (root := Workspaces(bot.host).of(owner).root).mkdir(parents=True, exist_ok=True)
    return root


async def test_files_are_written_edited_found_sent_and_deleted(bot):
    async with bot.running():
        await bot.use("write_file", path="notes/a.md", content="one\r\ntwo\r\n" + "x" * 12_000)
        await bot.use("edit_file", path="/workspace/notes/a.md", old="one\ntwo", new="one\nThree")
        assert "occurs 12000 times" in (await bot.use("edit_file", path="notes/a.md", old="x", new="")).text
        assert (await bot.use("read_file", path="notes/a.md")).text.endswith("start=12000]")
        assert (await bot.use("search_files", text="three")).text == "notes/a.md:2: Three"
        assert (await bot.use("list_files", path="notes")).text == "notes/\nnotes/a.md (12,012 bytes)"
        await bot.use("send_file", path="notes/a.md")
        assert bot.channel.sent[-1][0].files[0].data.startswith(b"one\r\nThree\r\n")
        await bot.use("delete_file", path="notes/a.md")
        assert "No such file" in (await bot.use("read_file", path="notes/a.md")).text


async def test_nobody_reaches_anothers_files_by_any_path_or_link(bot):
    async with bot.running():
        await bot.use("write_file", path="secret", content="pelican")
        anns, bobs = workspace(bot, "test:ann"), workspace(bot, "test:bob")
        (bobs / "link").symlink_to(anns / "secret")
        (bobs / "door").symlink_to(anns)
        os.mkfifo(bobs / "pipe")
        for path in ["secret", f"../{anns.name}/secret", f"{anns}/secret", "link", "door/secret", "pipe", "a\0b", ""]:
            assert (await bot.use("read_file", "bob", path=path)).failed, path
        assert (await bot.use("write_file", "bob", path="door/secret", content="x")).failed
        await bot.use("write_file", "bob", path="link", content="x")
        assert (await bot.use("search_files", "bob", text="pelican")).text == "No match."
        assert (await bot.use("read_file", "ann", "club", path="secret")).failed
        assert (await bot.use("read_file", "Ann", path="secret")).failed
        assert (await bot.use("read_file", path="secret")).text == "pelican"


async def test_parallel_writes_cannot_pass_the_quota(bot):
    bot.config = "workspace.megabytes = 0.01"
    bot.model.will(calls(*(("write_file", {"path": name, "content": "x" * 5000}) for name in "abcd")))
    async with bot.running():
        await bot.ask("Write")
        assert len(list(workspace(bot, "test:ann").iterdir())) == 2


async def test_reading_again_after_a_write_is_no_loop(bot):
    read, write = ("read_file", {"path": "a"}), lambda text: ("write_file", {"path": "a", "content": text})
    bot.model.will(*map(calls, [write("1"), read, write("2"), read, write("1"), read]))
    async with bot.running():
        assert await bot.ask("Go") == "echo: 1"


async def test_the_sandbox_shows_only_the_workspace_and_the_mounts(bot, tmp_path, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("CANARY", "111:FAKE-canary")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/manual").write_text("shared")
    (tmp_path / "config.toml").write_text("FAKE-canary")
    bot.config = "shell.mounts = [{ path = 'docs' }]"

    async def shell(command):
        return (await bot.use("shell", "owner", command=command)).text

    async with bot.running():
        assert "not available" in (await bot.use("shell", command="true")).text
        assert "canary" not in await shell(f"env; cat /proc/*/environ {tmp_path}/config.toml")
        assert await shell(f"ls {tmp_path}; ls notes 2>/dev/null; cat {tmp_path}/docs/manual") == "docs\nshared"
        assert "Read-only" in await shell(f"touch {tmp_path}/docs/new")
        assert (await shell("tail -n +3 /proc/net/dev | cut -d: -f1 | grep -v 'tun\\|sit\\|gre'")).split() == ["lo"]
        assert (await shell("echo kept > file; exit 3")) == "[exit code 3]"
        assert (await bot.use("read_file", "owner", path="file")).text == "kept\n"
        flood = await shell("seq 1 300000")
    assert len(flood) < 15_000
    assert flood.endswith("300000\n")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_stop_ends_the_command_and_its_children(bot, sandbox, tmp_path_factory):
    require("bwrap")
    pipe = tmp_path_factory.mktemp("mounted") / "pipe"
    os.mkfifo(pipe)
    bot.config = f"shell = {{ sandbox = '{sandbox}', mounts = [{{ path = '{pipe.parent}', writable = true }}] }}"
    bot.model.will(calls(("shell", {"command": f"(echo up; exec sleep 300) > {pipe} & wait"})))
    async with bot.running():
        await bot.send("Go", "owner")
        async with await trio.open_file(pipe) as child:
            assert await child.readline() == "up\n"
            await bot.ask("/stop", "owner")
            assert await child.read() == ""


def test_without_bubblewrap_there_is_no_shell_and_a_mount_may_not_hold_the_store(bot, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "shell" not in bot.build().host.tools.all()
    bot.config = "shell.mounts = [{ path = '.' }]"
    with pytest.raises(ConfigError, match="mount a narrower folder"):
        bot.build()


async def test_paging_in_a_small_window_skips_no_row(bot):
    bot.config = "providers.test.context_tokens = 8192"
    parts = []

    async def read_on(request):
        parts.append(request.messages[-1].text)
        start = int(parts[-1].rpartition("start=")[2].partition("]")[0])
        return calls(("read_file", {"path": "a.csv", "start": start})) if len(parts) < 5 else "Done."

    async with bot.running():
        rows = "".join(f"{number},19.99\n" for number in range(6000))
        (workspace(bot, "test:ann") / "a.csv").write_text(f"id,price\n{rows}")
        bot.model.will(calls(("read_file", {"path": "a.csv"})), *[read_on] * 5)
        assert await bot.ask("Read it") == "Done."
    seen = [int(number) for number in re.findall(r"\| (\d+) \| 19.99 \|", "".join(parts))]
    assert len(seen) > 200
    assert seen == list(range(len(seen)))
