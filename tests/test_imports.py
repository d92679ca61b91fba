"""A daemon keeps what it imports for good, so it imports a feature only when that is configured or used."""

import asyncio
import re
import subprocess
import sys
from textwrap import dedent

from tests.command import SIXGATE
from tests.stage import staged

LIBRARIES = """
    aiohttp.tracing aiohttp.web aiohttp.web_app difflib email.policy frozenlist._frozenlist html http.server idna jinja2
    mcp numpy prometheus_client psycopg rich statistics stringprep trio._dtls urllib.request yaml zipfile
"""
CORE = "app.agent app.runtime cli.remote store.postgres"
CHANNELS = """
    console.conversations console.inbox console.site discord.channel discord.settings email.channel email.settings
    http.channel matrix.channel matrix.settings slack.channel slack.settings terminal.client
"""
PLUGINS = """
    agents.cli backup.commands commands.audience documents.formats evaluation.cli evaluation.page evaluation.runner
    export.archive handoff.api handoff.cli handoff.console inspection.status mcp.server memory.knowledge.cli
    memory.knowledge.indexer memory.knowledge.page people.page providers.anthropic providers.completion
    providers.responses reviews.api reviews.page routing.cli schedules.page schedules.phrases setup.doctor setup.init
    workflows.steps
"""


def test_a_telegram_bot_with_a_listener_loads_no_feature_that_it_has_not_used():
    async def log_of_one_turn():
        async with staged("sixgate", SIXGATE) as stage:
            stage.environment["PYTHONVERBOSE"] = "1"  # which logs each import
            await stage.ready()
            await stage.ask(101)
            return stage.log()

    loaded = set(re.findall(r"^import '([\w.]+)'", asyncio.run(log_of_one_turn()), re.MULTILINE))
    unwanted = {
        *LIBRARIES.split(),
        *(f"sixgate.gateway.{name}" for name in CORE.split()),
        *(f"sixgate.channels.{name}" for name in CHANNELS.split()),
        *(f"sixgate.plugins.{name}" for name in PLUGINS.split()),
    }
    assert {"sixgate.channels.telegram.channel", "sixgate.channels.console.channel"} <= loaded
    assert loaded & unwanted == set()


def run_python(program):
    done = subprocess.run([sys.executable, "-c", dedent(program)], capture_output=True, text=True, timeout=30)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_plugin_can_use_the_parts_of_libraries_that_the_command_defers():
    program = """
        from sixgate.gateway.cli.libraries import defer_unused_parts
        defer_unused_parts()
        import aiohttp, email.message, trio, trio.testing, yarl
        message = email.message.EmailMessage()
        message["Subject"] = "Grüße"
        print(aiohttp.TraceConfig.__name__, trio.SSLStream.__name__, trio.testing.MockClock.__name__)
        print(yarl.URL("http://bücher.example").raw_host, "bücher".encode("idna").decode(), message.as_string())
        print(aiohttp.helpers.parse_content_type("text/html; charset=latin-1")[0])
    """
    assert run_python(program) == [
        *("TraceConfig", "SSLStream", "MockClock"),
        *("xn--bcher-kva.example", "xn--bcher-kva", "Subject:", "=?utf-8?q?Gr=C3=BC=C3=9Fe?="),
        "text/html",
    ]


def test_a_program_that_embeds_sixgate_keeps_its_libraries_as_they_are():
    program = """
        import sys
        from sixgate.gateway import Gateway
        from sixgate.gateway.operating import run_admin
        import aiohttp
        print("trio._dtls" in sys.modules, "aiohttp.tracing" in sys.modules)
    """
    assert run_python(program) == ["True", "True"]
