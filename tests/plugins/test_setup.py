"""What `sixgate doctor` and `sixgate init` say when something is amiss."""

import asyncio
import tomllib
from argparse import ArgumentParser

import pytest
import trio
from aiohttp import web

from sixgate.plugins.setup import init
from tests.command import sixgate
from tests.plugins.providers.wire import answer
from tests.standins import serving

FAULTY_CHANNEL = """
from sixgate.gateway import hookimpl
from sixgate.gateway.testing.channel import MemoryChannel

class Faulty(MemoryChannel):
    async def connect(self):
        raise {error}

@hookimpl
def sixgate_channels():
    return {{"faulty": lambda: Faulty()}}
"""


def with_services(scenario):
    """Calls it, in a thread, with the URL of a model's proxy that is also a stock SearXNG."""

    async def complete(request):
        return web.Response(body=answer("openai", ["OK"]), content_type="text/event-stream")

    async def search(request):
        return web.Response(status=403 if request.query.get("format") == "json" else 200)

    async def main():
        async with serving([web.post("/v1/chat/completions", complete), web.get("/search", search)]) as url:
            return await asyncio.to_thread(scenario, url)

    return asyncio.run(main())


def doctor(home, settings, model="toy"):
    def scenario(url):
        config = f"providers.ollama.base_url = '{url}/v1'\nagents.default.model = 'ollama/{model}'\n"
        (home / "config.toml").write_text(config + settings.replace("URL", url))
        return sixgate("doctor", home=home)

    return with_services(scenario)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("ConnectionRefusedError(111, 'Refused')", "ConnectionRefusedError: [Errno 111] Refused; check its address"),
        ("ExceptionGroup('', [KeyError('id')])", "KeyError: 'id'; check its settings"),
    ],
)
def test_doctor_reports_whatever_a_channel_raises_and_goes_on(tmp_path, error, said):
    (tmp_path / "faulty.py").write_text(FAULTY_CHANNEL.format(error=error))
    result = doctor(tmp_path, "plugins.files = ['faulty.py']\nchannels.faulty = {}")
    assert (result.returncode, result.stderr) == (1, "")
    assert f"FAILED  channel faulty: {said}" in result.stdout
    assert "ok      channel terminal" in result.stdout


def doctor_without_the_local_extra(home, settings):
    (home / "no_extra.py").write_text(
        "from sixgate.plugins.local import children\nchildren.find_spec = lambda name: None"
    )
    return doctor(home, f"plugins.files = ['no_extra.py']\n{settings}")


def test_doctor_does_not_call_an_absent_embedder_ok(tmp_path):
    result = doctor_without_the_local_extra(tmp_path, "memory.semantic = true")
    [line] = [line for line in result.stdout.splitlines() if "mbedder" in line]
    assert line.startswith("note")
    assert "search goes by words alone" in line
    assert result.returncode == 0


def test_doctor_finds_a_searxng_that_serves_no_json(tmp_path):
    result = doctor(tmp_path, "search = { engine = 'searxng', base_url = 'URL' }")
    assert "FAILED  search: The search engine answered 403; add `json` to `search.formats`" in result.stdout


def test_doctor_reports_a_site_that_cannot_be_listed(tmp_path):
    result = doctor_without_the_local_extra(tmp_path, "knowledge.help.site = 'URL/sitemap.xml'")
    assert "FAILED  knowledge help: cannot list" in result.stdout
    assert result.returncode == 1


def test_doctor_reads_no_document(tmp_path):
    (tmp_path / "help").mkdir()
    (tmp_path / "help" / "empty.md").touch()  # an indexer would warn that it has no text
    result = doctor_without_the_local_extra(tmp_path, "knowledge.help.folder = 'help'")
    assert "ok      knowledge help" in result.stdout
    assert "empty.md" not in result.stderr


def behind_a_proxy(url):
    return ["--provider", "openai", "--base-url", f"{url}/v1", "--model", "toy", "--channel", "none"]


def init_behind_a_proxy(home, *options):
    return with_services(lambda url: sixgate("init", *behind_a_proxy(url), *options, home=home, stdin="sk-key\n"))


def test_init_with_a_cap_and_no_known_price_names_the_option_for_it(tmp_path):
    result = init_behind_a_proxy(tmp_path, "--monthly-cap", "20")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "pass `--price INPUT OUTPUT`" in result.stderr


def test_init_writes_a_given_price_into_a_config_that_passes_the_check(tmp_path):
    assert init_behind_a_proxy(tmp_path, "--monthly-cap", "20", "--price", "$3", ".5").returncode == 0
    written = tomllib.loads((tmp_path / "config.toml").read_text())
    assert written["models"] == {"openai/toy": {"price": {"input": 3, "output": 0.5}}}
    assert sixgate("check", home=tmp_path).returncode == 0


def test_init_asks_a_person_for_the_price_and_again_after_a_slip(tmp_path, monkeypatch):
    answers = iter(["", "20", "three", "15", "20", "3", "15"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "sk-key")
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    init.add_arguments(parser := ArgumentParser())
    parser.set_defaults(config=str(tmp_path / "config.toml"))
    with_services(lambda url: trio.run(init.run, parser.parse_args(behind_a_proxy(url))))
    written = tomllib.loads((tmp_path / "config.toml").read_text())
    assert written["models"]["openai/toy"]["price"] == {"input": 3, "output": 15}
    assert written["budget"] == {"usd_per_month": 20}


@pytest.mark.parametrize(
    ("provider", "key", "said"),
    [
        ("litellm", "sk-key", "pass `--provider openai`"),
        ("azure", "sk-key", "`--base-url`"),
        ("groq", "", "an API key"),
    ],
)
def test_init_speaks_of_its_options_and_not_of_a_file_that_it_has_not_written(tmp_path, provider, key, said):
    result = sixgate("init", "--provider", provider, "--model", "toy", home=tmp_path, stdin=f"{key}\n")
    assert said in result.stderr
    assert "providers." not in result.stderr
