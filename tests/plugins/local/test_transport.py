"""The provider as an operator meets it, through the `sixgate` command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from sixgate.gateway import Config, ConfigError, ModelFacts
from sixgate.plugins.local import STARTER, local
from sixgate.plugins.local.settings import LocalSettings
from sixgate.plugins.local.sources import locate

QUESTION = "What is the capital of France?"


@pytest.fixture
def sixgate(tmp_path):
    """Runs the command in a home of its own, so with no config and an empty cache."""

    def run(*arguments, **variables):
        environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **variables}
        command = [Path(sys.executable).with_name("sixgate"), *arguments]
        return subprocess.run(
            command, env=environ, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL
        )

    return run


@pytest.fixture
def config(tmp_path, hub):
    def write(model):
        path = tmp_path / "config.toml"
        path.write_text(f"""
            [providers.local]
            kind = "local"
            hub_url = "{hub.url}"
            context_tokens = 512
            threads = 1

            [agents.default]
            model = {json.dumps(f"local/{model}")}
            output_tokens = 12
            inference.temperature = 0
        """)
        return path

    return write


def test_a_gguf_beside_the_config_answers_without_heavy_imports(sixgate, config, llama_model, tmp_path):
    (tmp_path / "tiny.gguf").symlink_to(llama_model)
    done = sixgate("chat", "--config", config("tiny.gguf"), "-m", QUESTION, PYTHONPROFILEIMPORTTIME="1")
    assert (done.returncode, "Paris" in done.stdout) == (0, True), done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "trio" in imported
    assert not imported & {"numpy", "gguf", "huggingface_hub", "xllamacpp"}


def test_a_hub_model_is_downloaded_by_the_first_start_alone(sixgate, config, hub, llama_model):
    hub.repos["acme/tiny"] = {"q8.gguf": llama_model.read_bytes()}
    path = config("acme/tiny/q8.gguf")
    assert sixgate("check", "--config", path).returncode == 0
    assert hub.requests == []
    assert "Paris" in sixgate("chat", "--config", path, "-m", QUESTION).stdout
    hub.requests.clear()
    assert "Paris" in sixgate("chat", "--config", path, "-m", QUESTION).stdout
    assert hub.requests == []


def test_with_no_config_the_starter_answers_and_says_what_it_is(sixgate, llama_model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    cached = locate(STARTER, tmp_path).path
    cached.parent.mkdir(parents=True)
    cached.symlink_to(llama_model)  # the smaller sibling stands in
    done = sixgate("chat", "-m", "Say hello.", HF_HUB_OFFLINE="1", SIXGATE_AGENTS__DEFAULT__OUTPUT_TOKENS="12")
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip()
    assert f"{STARTER} is only a starter" in done.stderr


@pytest.mark.parametrize(
    ("model", "complaint"), [("gone.gguf", "there is no file"), ("config.toml", "is not a GGUF file")]
)
def test_check_names_a_bad_file(sixgate, config, model, complaint):
    done = sixgate("check", "--config", config(model))
    assert done.returncode == 78
    assert "agents.default.model" in done.stderr
    assert complaint in done.stderr


def test_an_unknown_repo_is_a_config_error(sixgate, config):
    done = sixgate("chat", "--config", config("acme/gone"), "-m", QUESTION)
    assert done.returncode == 78
    assert "config.toml: local/acme/gone: the hub has no public repo acme/gone" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ConfigError, match=r"xllamacpp is not installed.*its `local` extra"):
        local("local", LocalSettings(), host=None)


def test_the_starter_is_offered_no_tools():
    host = Mock(config=Config({}, environ={}, starter=True))
    transport = local("local", LocalSettings(context_tokens=2048), host)
    assert transport.describe(STARTER) == ModelFacts(context_tokens=2048, output_tokens=512, tools=False)
    assert transport.describe("acme/tiny/q8.gguf").tools
