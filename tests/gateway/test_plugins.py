import re
import sysconfig
import textwrap
import venv
from functools import partial
from pathlib import Path

import pytest
import trio

from sixgate.gateway import ConfigError, Route, hookimpl
from sixgate.gateway.extend import registry
from sixgate.gateway.testing import contracts
from tests.command import SIXGATE, sixgate

EXAMPLE = Path(__file__).parents[2] / "examples/sixgate-triage"
HEAD = "from sixgate.gateway import *\n"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import nothing_of_the_kind", "importing .*extra.py raised ModuleNotFoundError"),
        ("while True: pass", "importing .* did not end within"),
        ("SIXGATE_API = 2", "needs version 2"),
        ("@hookimpl\ndef sixgate_tool(): pass", "did you mean `sixgate_tools`"),
        ("def sixgate_tools(): pass", "needs the @hookimpl"),
        ("@hookimpl\nasync def sixgate_tools(): pass", "must be a plain `def`"),
        ("@hookimpl\ndef sixgate_tools(): 1 / 0", "sixgate_tools raised ZeroDivisionError"),
        ("@hookimpl\ndef sixgate_routers(): return {'static': dict}", "already taken by plugin routing"),
    ],
)
def test_a_faulty_plugin_is_named_with_its_hook(bot, tmp_path, monkeypatch, source, said):
    if "while" in source:
        bot.build()  # so that nothing but the loop is left to time
        monkeypatch.setattr(registry, "LOAD_SECONDS", 1)
    (tmp_path / "extra.py").write_text(HEAD + source)
    bot.config = "plugins.files = ['extra.py']"
    with pytest.raises(ConfigError, match=f"^plugin extra: .*{said}"):
        bot.build()


async def test_one_file_adds_settings_state_a_command_and_a_supervised_task(bot, tmp_path, autojump_clock):
    (tmp_path / "tally.py").write_text(
        HEAD
        + textwrap.dedent("""
        SUM = "SELECT sum(n) FROM tally_turns"

        def insert(sql, n):
            sql.execute("INSERT INTO tally_turns VALUES (?)", [n])

        class Own(Settings, frozen=True):
            step: int = 1

        class Counting:
            def __init__(self, host):
                self.host, self.step = host, host.section("tally", Own).step
                host.store.declare("tally", [["CREATE TABLE tally_turns (n INTEGER)"]])

            async def serve(self, task_status):
                with self.host.events.subscribe(wanted=lambda e: (e.scope, e.type) == ("agent", "completed")) as events:
                    task_status.started()
                    async for _ in events:
                        await self.host.store.run(insert, self.step)
                        raise RuntimeError("restart me")

        @hookimpl
        def sixgate_sections():
            return {"tally": Own}

        @hookimpl
        def sixgate_services(host):
            return [Counting(host)]

        @hookimpl
        def sixgate_commands(host):
            async def total(call):
                return str(await host.store.run(lambda sql: sql.execute(SUM).fetchone()[0]))
            return [Command("total", "count", total)]
    """)
    )
    bot.config = "plugins = { files = ['tally.py'], disable = ['web'] }\ntally.step = 5"
    async with bot.running():
        for _ in range(2):
            await bot.ask("Hi")
            await trio.sleep(10)
    async with bot.running():
        assert await bot.ask("/total") == "10"
    assert "web_fetch" not in bot.host.tools.all()


async def test_a_router_that_hangs_is_named_and_the_user_is_told(bot, autojump_clock, caplog):
    class Stuck:
        async def route(self, turn, query):
            await trio.sleep_forever()

    bot.offer(routers={"stuck": Stuck})
    bot.config = "agents.default.router = 'stuck'"
    async with bot.running():
        assert "on my side" in await bot.ask("Hi")
    assert re.search(r"the router \S+Stuck did not decide", caplog.text)


STAGES = (
    "classifier heuristic, router static, router tiered, assembler budget, scorer outcome, scorer judge, learner stats"
)
STAGES += ", learner bandit, strategy window, strategy summary, strategy novelty, transport test"


@pytest.mark.parametrize("stage", STAGES.split(", "))
async def test_each_bundled_stage_keeps_the_contract(bot, autojump_clock, stage):
    bot.config = "models.'test/model'.tier = 1\nscorers.judge = { model = 'test/model', sample = 1 }"
    bot.model.otherwise = "7"
    await contracts.check_stage(bot, *stage.split())


async def test_the_contract_catches_a_router_that_never_gives_up(bot, autojump_clock):
    class Stubborn:
        async def route(self, turn, query):
            return Route(bot.host.models.require("test/model"), "always")

    bot.offer(routers={"stubborn": Stubborn})
    with pytest.raises(AssertionError, match="has failed"):
        await contracts.check_stage(bot, "router", "stubborn")


def test_a_new_plugin_is_the_tutorials_installs_into_a_new_environment_and_passes_its_tests(tmp_path):
    assert sixgate("plugins", "new", "triage", home=tmp_path).returncode == 0
    written = tmp_path / "sixgate-triage"
    assert all((EXAMPLE / file.relative_to(written)).read_text() == file.read_text() for file in written.rglob("*.*"))

    venv.create(tmp_path / "env")  # which borrows Sixgate and the test tools, so that nothing is downloaded
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    python = partial(sixgate, "-m", home=tmp_path, program=tmp_path / "env/bin/python")
    installed = python("pip", "install", "--no-deps", "--no-build-isolation", "--no-index", written)
    assert installed.returncode == 0, installed.stderr
    assert "2 passed" in python("pytest", written).stdout
    for plugins, listed in [("", True), ("allow = []", False), ("disable = ['triage']", False)]:
        (tmp_path / "config.toml").write_text(
            f"providers.ollama = {{}}\nagents.default.model = 'ollama/x'\n[plugins]\n{plugins}"
        )
        result = sixgate(SIXGATE, "plugins", home=tmp_path, program=tmp_path / "env/bin/python")
        assert (result.returncode, "sixgate_triage" in result.stdout) == (0, listed)


def test_hooks_share_one_object_and_see_a_whole_host(bot):
    seen = []

    class Plugin:
        @hookimpl
        def sixgate_memberships(self, host):
            seen.append((host.shared(counter), host.people.permissions.owners()))

        @hookimpl
        def sixgate_delegates(self, host):
            seen.append((host.shared(counter), host.people.permissions.owners()))

    def counter(host):
        return object()

    bot.plugins.append(Plugin())
    bot.build()
    assert seen[0] == seen[1]
    assert "test:owner" in seen[0][1]


def test_a_hook_that_is_imported_lazily_is_called(bot, tmp_path, monkeypatch):
    (tmp_path / "elsewhere.py").write_text(HEAD + "@hookimpl\ndef sixgate_tools(): 1 / 0")
    (tmp_path / "extra.py").write_text("lazy from elsewhere import sixgate_tools")
    monkeypatch.syspath_prepend(tmp_path)
    bot.config = "plugins.files = ['extra.py']"
    with pytest.raises(ConfigError, match="sixgate_tools raised ZeroDivisionError"):
        bot.build()
