"""The manual is complete, and its examples work."""

import asyncio
import inspect
import re
import shlex
import sys
import tomllib
import typing
from annotationlib import Format
from collections import defaultdict
from pathlib import Path

import msgspec
import pytest

from sixgate.gateway import Config, Gateway
from sixgate.gateway.cli import main
from sixgate.gateway.extend import components, hooks
from sixgate.gateway.extend import config as load
from sixgate.gateway.extend import config_files as files
from sixgate.plugins.evaluation.cases import read_cases
from tests.command import sixgate
from tests.standins import serving
from tests.standins.model import Model, reply

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "bench/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BASE = tomllib.loads("""
    gateway.data_dir = "data"
    providers.main = { kind = "vllm" }
    agents.default.model = "main/some-model"
    channels.telegram.token = "${TELEGRAM_TOKEN}"
""")
TOKENS = {"TELEGRAM_TOKEN": "1:fake", "SLACK_BOT_TOKEN": "xoxb-fake", "SLACK_APP_TOKEN": "xapp-fake"}
EVERYTHING = Config(
    BASE | tomllib.loads("workflows.w.steps = [{ transform = 'x' }]\nsearch = { engine = 'brave', api_key = 'x' }"),
    environ=TOKENS,
)


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(language, pages=PAGES):
    for file in pages:
        found = re.findall(rf"(?ms)^( *)```{language}\n(.*?)^\1```", file.read_text())
        for number, (indent, text) in enumerate(found):
            yield pytest.param(file, re.sub(f"(?m)^{indent}", "", text), id=f"{file.name}-{number}")


def plugin_file(code):
    """A block that starts with a file's name is a plugin, and any other is a program."""
    return (named := re.match(r"# (\w+\.py)\n", code)) and named[1]


def settings_of(kind, path, within=()):
    """Each table's keys, with their defaults. A table with a heading of its own is no key of the one around it."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            inner = kind not in within and list(settings_of(field.type, f"{path}.{field.encode_name}", (*within, kind)))
            if inner and field.encode_name not in ("then", "else", "parallel", "repeat"):
                yield from inner
            else:
                made = field.default_factory() if callable(field.default_factory) else field.default
                yield path, field.encode_name, "required" if field.required else made
    elif origin is dict:
        yield from settings_of(arguments[1], f"{path}.NAME", within)
    elif arguments and origin is not typing.Literal:
        yield from settings_of(arguments[0], path, within)


def real_settings():
    registry = EVERYTHING.registry
    kinds = [*load._SECTIONS.items(), *((name, o.value) for name, o in registry.named("sixgate_sections").items())]
    for role in components.ROLES.values():
        factories = (offer.value for offer in registry.named(role.hook).values())
        kinds += [(f"{role.section}.NAME", components._settings_type(factory)) for factory in factories]
    defaults = defaultdict(list)
    for name, kind in kinds:
        for path, key, default in settings_of(kind, name):
            defaults[path, key].append(msgspec.to_builtins(list(default) if type(default) is tuple else default))
    return defaults


def test_the_reference_has_every_setting_with_its_default():
    real, written = real_settings(), {}
    for section in page("configuration.md").split("\n#"):
        tables = re.findall(r"`\[+([\w.]+)\]+`", section.partition("\n")[0])
        for keys, default in re.findall(r"(?m)^\| (`.*?`) \| (.*?) ?\|", section):
            written |= {(table, key): default for table in tables for key in re.findall("`(.*?)`", keys)}
    assert written.keys() == real.keys()
    for key, cell in written.items():
        if cell.startswith("`"):
            assert tomllib.loads(f"value = {cell.strip('`')}")["value"] in real[key], key
        elif cell != "see description":
            assert real[key][0] in (["required"] if cell == "required" else [None, "", [], {}]), key


def test_the_reference_has_no_blank_cell():
    assert re.findall(r"(?m)^.*\| +\|.*", page("configuration.md")) == []


def test_every_hook_is_documented_with_its_arguments():
    real = {
        f"{name}({', '.join(inspect.signature(hook, annotation_format=Format.STRING).parameters)})"
        for name, hook in vars(hooks).items()
        if name.startswith("sixgate_")
    }
    assert set(re.findall(r"(?m)^\| `(sixgate_.*?)`", page("hooks.md"))) == real


def test_every_command_and_tool_is_documented():
    host, text = Gateway(EVERYTHING).host, page("commands.md")
    offered = [offer.value for offer in EVERYTHING.registry.named("sixgate_cli").values()]
    assert set(re.findall(r"`/(\w+)", text)) == set(host.commands)
    assert set(re.findall(r"`sixgate ([a-z]+)", text)) == {
        c.name for c in main.own_commands() + offered if c.summary
    } | {"completion"}
    assert {tool for tool in host.tools.all() if f"`{tool}(" not in page("tools.md")} == set()


@pytest.mark.parametrize(("file", "text"), list(blocks("toml")))
def test_the_config_is_valid(file, text, tmp_path):
    for name in ("handbook", "skills", "notes", "models"):
        (tmp_path / name).mkdir()
    (tmp_path / "tokenizer_config.json").write_text('{"chat_template": "{{ messages }}"}')
    (tmp_path / "models/mine.gguf").write_bytes(b"GGUF")
    (tmp_path / "mcp.json").write_text('{"mcpServers": {}}')
    for block in blocks("python", [file]):
        if name := plugin_file(block.values[1]):
            (tmp_path / name).write_text(block.values[1])
    if "[[cases]]" in text:
        (tmp_path / "cases.toml").write_text(text)
        assert read_cases(tmp_path / "cases.toml", Config({}, environ={}))
        return
    table = files.merged(BASE, tomllib.loads(text))
    if "triage" in text:  # as the tutorial installs it
        table["plugins"] = {"files": [str(ROOT / "examples/sixgate-triage/sixgate_triage/__init__.py")]}
    environ = {name: f"fake-{name}-0123456789" for name in re.findall(r"\$\{(\w+)", text)} | TOKENS
    assert Gateway(Config(table, file=tmp_path / "config.toml", environ=environ)).host.agents


@pytest.mark.parametrize(("file", "text"), [block for block in blocks("python") if not plugin_file(block.values[1])])
def test_the_program_runs(file, text, tmp_path):
    async def city_if_asked(request, body):
        return reply(body, ['{"name": "Oslo", "population": 700000}']) if "response_format" in body else None

    async def run():
        model = Model()
        model.script = city_if_asked
        async with serving(model.routes()) as url:
            code = text.replace("http://127.0.0.1:8080", url)
            return await asyncio.to_thread(sixgate, "-c", code, home=tmp_path, program=sys.executable)

    result = asyncio.run(run())
    assert (result.returncode, result.stderr, bool(result.stdout)) == (0, "", True)


def test_the_command_lines_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "session.jsonl").touch()
    parser = main._parser([*main.own_commands(), *(o.value for o in EVERYTHING.registry.named("sixgate_cli").values())])
    text = "".join(block.values[1] for block in blocks("sh")).replace("\\\n", "")
    lines = re.findall(r"(?m)(?:^|\| |sudo )sixgate ([^>\n]*)", text)
    assert lines
    for line in lines:
        assert parser.parse_args(shlex.split(line, comments=True)).run


def test_every_argument_of_every_command_has_help():
    parser = main._parser([*main.own_commands(), *(o.value for o in EVERYTHING.registry.named("sixgate_cli").values())])
    commands = parser._actions[-1].choices
    assert [(name, each.dest) for name, command in commands.items() for each in command._actions if not each.help] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
        linked = file.parent / target if target else file
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {file.name for file in ROOT.glob("docs/*.md")}
