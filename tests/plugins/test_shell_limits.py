import threading

import pytest

from sixgate.gateway.testing import calls
from sixgate.plugins.workspace.staging import Copy
from sixgate.plugins.workspace.workspaces import Workspaces
from tests.programs import require

HOLD = "(head -c 20000000 /dev/zero; sleep 30) | tail -c 20000000 &"


async def shell(bot, command):
    return (await bot.use("shell", "owner", command=command)).text


@pytest.fixture(autouse=True)
def _bubblewrap():
    require("bwrap")


@pytest.mark.parametrize(
    ("config", "command", "notice"),
    [
        ("shell.memory_megabytes = 50", f"{HOLD * 4} wait", "more than 50 MB of memory"),
        ("shell.processes = 10", "for i in $(seq 15); do setsid sleep 30 & done; wait", "more than 10 processes"),
        ("workspace.megabytes = 1", "for i in 1 2 3; do head -c 600000 /dev/zero > $i; done; sleep 30", "is full"),
        ("workspace.megabytes = 1", "exec 3>a 4>b; rm a b; seq 99999 >&3; seq 99999 >&4; sleep 30", "is full"),
        ("workspace.files = 5", "mkdir d; touch d/1 d/2 d/3 d/4 d/5; chmod 0 d; sleep 30", "is full"),
        ("shell.seconds = 0.1", "sleep 30", "did not finish"),
    ],
)
async def test_a_command_that_passes_a_limit_is_stopped(bot, config, command, notice):
    bot.config = config
    async with bot.running():
        output = await shell(bot, command)
        assert notice in output
        assert "stopped" in output


async def test_a_full_workspace_takes_no_more_data_until_some_is_deleted(bot):
    bot.config = "workspace.megabytes = 1"
    async with bot.running():
        root = Workspaces(bot.host).of("test:owner").root
        await shell(bot, "seq 99999 > a")
        (root / "b").write_bytes((root / "a").read_bytes())  # as when the operator lowers the limit
        assert "is full" in await shell(bot, "echo more >> a")
        assert await shell(bot, "tail -n 1 a; rm b") == "99999\n"
        assert await shell(bot, "echo more >> a; tail -n 1 a") == "more\n"


async def test_a_command_has_no_unbounded_folder_in_memory(bot):
    async with bot.running():
        assert "Read-only" in await shell(bot, "touch /dev/file")
        assert "65536" in await shell(bot, "df -k /dev/shm")


@pytest.mark.parametrize(
    "burst",
    [
        "for i in 1 2 3 4; do fallocate --length 900000 $i; done",
        "for i in 1 2 3 4; do head -c 900000 /dev/zero > $i; done",
        "for i in 1 2 3 4; do truncate --size 900000 $i; done",
        "head -c 900000 /dev/zero > 1; ln 1 2; ln 1 3",
    ],
)
async def test_a_burst_between_two_measurements_never_reaches_the_disk(bot, burst, monkeypatch):
    monkeypatch.setattr("sixgate.plugins.workspace.limits._POLL_SECONDS", 1000)
    bot.config = "workspace.megabytes = 1"
    async with bot.running():
        await shell(bot, "echo mine > old")
        output = await shell(bot, burst)
        root = Workspaces(bot.host).of("test:owner").root
    assert "is full" in output or "No space" in output
    assert sum(max(each.stat().st_size, each.stat().st_blocks * 512) for each in root.iterdir()) <= 2**20
    assert (root / "old").read_text() == "mine\n"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_a_command_is_held_to_the_storage_allowance(bot, sandbox):
    bot.config = f"permissions.levels.owner.storage_megabytes = 1\nshell.sandbox = '{sandbox}'"
    async with bot.running():
        await shell(bot, "head -c 1500000 /dev/zero > big")
        assert await bot.host.sessions.allowance.used("test:owner") <= 2**20
        await bot.ask("/new", "owner")  # without a sandbox, output is outside text
        assert await shell(bot, "rm -f big; echo small > small; ls") == "small\n"


async def test_every_kind_of_change_outlasts_the_command(bot):
    setup = "mkdir -p d/e to_file; echo 1 > d/e/moved; touch to_file/x to_folder gone; touch -d 2020-01-01 dated"
    change = """mv d/e/moved moved; rm -r d gone to_file to_folder; echo 2 > to_file; mkdir to_folder
        touch to_folder/y; chmod 750 moved; ln -s /etc link"""
    listing = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat moved to_file; date -r dated +%Y"
    async with bot.running():
        await shell(bot, setup)
        left = await shell(bot, f"{change}; {listing}")
        assert "./moved f 750" in left
        assert await shell(bot, listing) == left


async def test_a_command_that_runs_out_of_time_keeps_its_work(bot):
    bot.config = "shell.seconds = 1"
    async with bot.running():
        assert "did not finish" in await shell(bot, "echo done > part; sleep 30")
        assert (await bot.use("read_file", "owner", path="part")).text.strip() == "done"


@pytest.mark.parametrize(("second", "lost"), [("echo b >> d/log", 1), ("echo b >> d/other", 0)])
async def test_commands_at_once_never_overwrite_each_other_unsaid(bot, monkeypatch, second, lost):
    both_filled, fill = threading.Barrier(2, timeout=20), Copy.fill

    def fill_together(copy, tmpfs):
        fill(copy, tmpfs)
        both_filled.wait()

    monkeypatch.setattr(Copy, "fill", fill_together)
    commands = [("shell", {"command": f"mkdir d; {each}"}) for each in ("echo a >> d/log", second)]
    bot.model.will(calls(*commands), "Done.")
    async with bot.running():
        await bot.ask("Go", "owner")
        root = Workspaces(bot.host).of("test:owner").root
    results = [message.text for message in bot.model.requests[-1].messages[-2:]]
    assert sum("something else changed d/log" in text for text in results) == lost
    assert len(list(root.glob("d/*"))) == 2 - lost
