"""A daemon keeps what it imports for good, so it imports a feature only when that is configured or used."""

import ast
import asyncio
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

from tests.command import SIXGATE
from tests.stage import staged

LIBRARIES = """
    aiohttp._websocket.reader aiohttp.multipart aiohttp.tracing aiohttp.web aiohttp.web_app aiohttp.web_request bz2
    difflib email.policy frozenlist._frozenlist hmac html http.server idna jinja2 lzma mcp mmap numpy platformdirs
    prometheus_client psycopg rich shutil statistics stringprep sysconfig tempfile trio._dtls trio._file_io
    trio._subprocess typing_extensions unicodedata urllib.request yaml zipfile zoneinfo
"""
CORE = """
    app.agent app.runtime app.snapshot app.spending_cap cli.remote pipeline.links sessions.quoted store.approvals
    store.finding store.postgres store.quotes store.repeats store.transcripts store.usage_reports
"""
CHANNELS = """
    console.chat console.chat_log console.conversations console.inbox console.overview.figures console.site
    discord.channel discord.settings email.channel email.settings http.channel matrix.channel matrix.settings
    slack.channel slack.settings terminal.client terminal.clients terminal.feed
"""
PLUGINS = """
    agents.cli backup.commands commands.audience commands.links commands.people commands.usage context.commands
    documents.formats embeddings.endpoint evaluation.cli evaluation.page evaluation.records evaluation.runner
    export.archive handoff.api handoff.cli handoff.console handoff.courier handoff.handoffs inspection.status
    local.server mcp.server memory.commands memory.knowledge.citations memory.knowledge.cli memory.knowledge.indexer
    memory.knowledge.page memory.queries memory.ranking memory.standing people.page providers.anthropic
    providers.completion providers.responses providers.schemas.gemini providers.text_tools reviews.api reviews.grouping
    reviews.items reviews.page reviews.reviews routing.bandit routing.cli routing.commands routing.tiered schedules.page
    schedules.phrases schedules.scheduler schedules.zones setup.doctor setup.init workflows.steps workspace.folder
    workspace.marks workspace.runner workspace.staging
"""
OURS = [
    *(f"sixgate.gateway.{name}" for name in CORE.split()),
    *(f"sixgate.channels.{name}" for name in CHANNELS.split()),
    *(f"sixgate.plugins.{name}" for name in PLUGINS.split()),
]


def test_a_telegram_bot_with_a_listener_loads_no_feature_that_it_has_not_used():
    async def log_of_one_turn():
        async with staged("sixgate", SIXGATE) as stage:
            stage.environment["PYTHONVERBOSE"] = "1"  # which logs each import
            await stage.ready()
            await stage.ask(101)
            return stage.log()

    loaded = set(re.findall(r"^import '([\w.]+)'", asyncio.run(log_of_one_turn()), re.MULTILINE))
    assert {"sixgate.channels.telegram.channel", "sixgate.channels.console.channel"} <= loaded
    assert loaded & {*LIBRARIES.split(), *OURS} == set()


def test_the_modules_that_must_not_load_exist():
    assert [name for name in OURS if not find_spec(name)] == []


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


def test_uploads_websockets_and_child_processes_work_though_their_code_is_deferred():
    program = """
        from sixgate.gateway.cli.libraries import defer_unused_parts
        defer_unused_parts()
        import asyncio, aiohttp, trio
        from aiohttp.web_server import Server

        async def answer(request):
            from aiohttp import web
            if request.method == "POST":
                return web.Response(body=(await request.post())["photo"].file.read())
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.send_str(await socket.receive_str())
            return socket

        async def ask():
            listener = await asyncio.get_running_loop().create_server(Server(answer), "127.0.0.1", 0)
            url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            form = aiohttp.FormData()
            form.add_field("photo", b"uploaded", filename="a.png")
            async with aiohttp.ClientSession() as session:
                print(await (await session.post(url, data=form)).text())
                async with session.ws_connect(url) as socket:
                    await socket.send_str("echoed")
                    print(await socket.receive_str())

        asyncio.run(ask())
        print(trio.run(lambda: trio.run_process(["echo", "ran"], capture_stdout=True)).stdout.decode())
    """
    assert run_python(program) == ["uploaded", "echoed", "ran"]


def test_msgspec_understands_typing_extensions_though_it_was_loaded_without_it():
    program = """
        from sixgate.gateway.cli.libraries import defer_unused_parts
        defer_unused_parts()
        import msgspec
        from typing_extensions import NotRequired, TypedDict
        class Pet(TypedDict):
            name: str
            age: NotRequired[int]
        print(*msgspec.json.schema(Pet)["$defs"]["Pet"]["required"])
    """
    assert run_python(program) == ["name"]


def test_a_program_that_embeds_sixgate_keeps_its_libraries_as_they_are():
    program = """
        import sys
        from sixgate.gateway import Gateway
        from sixgate.gateway.operating import run_admin
        import aiohttp
        print("trio._dtls" in sys.modules, "aiohttp.tracing" in sys.modules)
    """
    assert run_python(program) == ["True", "True"]


def test_no_package_lazily_imports_a_name_that_one_of_its_modules_has():
    """Loading the module would put it in that name's place."""
    clashes = [
        f"{package}: {alias.name}"
        for folder in ("gateway", "channels", "plugins")
        for package in (Path(__file__).parent.parent / folder).rglob("__init__.py")
        for node in ast.parse(package.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ImportFrom) and node.is_lazy and not node.module.endswith(f".{package.parent.name}")
        for alias in node.names
        if (alias.asname or alias.name) in {each.stem for each in package.parent.iterdir()}
    ]
    assert clashes == []
