"""The embedder with the real model, in llama.cpp."""

import json
import os
from contextlib import asynccontextmanager

import numpy as np
import psutil
import pytest
import trio

from sixgate.gateway import Config, ConfigError, MemoryDatabase, Runtime
from sixgate.plugins.embeddings import Embedder
from sixgate.plugins.local.child import convert_bert
from sixgate.plugins.local.jobs import WrongModel

# How each vector starts, by a float32 forward pass in numpy over the original weights and tokenizer.
REFERENCE = {
    "How do I reset my password?": [-0.0531, 0.0114, 0.0111, -0.0643, -0.0942, -0.0080],
    "Wie setze ich mein Passwort zurück?": [-0.0224, 0.0409, -0.0018, -0.0682, -0.0794, 0.0004],
    "如何重置密码？": [-0.0394, 0.0305, -0.0317, -0.0620, -0.1169, 0.0000],
}


@asynccontextmanager
async def running(folder, **settings):
    table = {
        "gateway": {"data_dir": str(folder)},
        "providers": {"main": {"kind": "vllm"}},
        "agents": {"default": {"model": "main/unused"}},
        "embeddings": settings,
    }
    async with Runtime(Config(table), store=MemoryDatabase()) as runtime:
        yield runtime.host.shared(Embedder)


def servers():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if child.cmdline()[-1].endswith("child.serve") and child.nice() > os.nice(0)]


async def test_vectors_match_the_reference(tmp_path, embedding_model):
    async with running(tmp_path) as embedder:
        await embedder.settled()
        vectors = await embedder.embed(list(REFERENCE))
    np.testing.assert_allclose(vectors[:, :6], list(REFERENCE.values()), atol=0.004)


async def test_a_long_text_is_found_by_what_follows_the_models_window(tmp_path, embedding_model):
    start = "The office is open from nine to five, and visitors sign in at the front desk. " * 8
    end = "To reset a forgotten password, choose Reset on the login page. " * 4
    async with running(tmp_path) as embedder:
        await embedder.settled()
        without, whole, question = await embedder.embed([start, start + end, "Wie setze ich mein Passwort zurück?"])
    assert whole @ question > without @ question + 0.2
    assert np.linalg.norm(whole) == pytest.approx(1)


async def test_it_starts_only_when_asked_and_nobody_waits_for_that(tmp_path, embedding_model):
    async with running(tmp_path) as embedder:
        assert await embedder.diagnose() == []
        assert (embedder.state.name, servers()) == ("idle", [])
        assert await embedder.embed(["text"]) is None
        assert embedder.state.name == "loading"
        assert await embedder.diagnose() == []
        assert len(servers()) == 1
    assert not servers()


async def test_a_killed_server_comes_back(tmp_path, embedding_model):
    async with running(tmp_path) as embedder:
        await embedder.settled()
        servers()[0].kill()
        assert await embedder.embed(["text"]) is None
        assert embedder.state.name == "failing"
        while embedder.state.name != "ready":
            await trio.sleep(0.05)
        assert (await embedder.embed(["text"])).shape == (1, 384)


async def test_a_damaged_file_is_explained(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"GGUF and no more")
    async with running(tmp_path, model=str(tmp_path / "bad.gguf")) as embedder:
        [problem] = await embedder.diagnose()
    assert "bad.gguf: llama.cpp did not start" in problem


async def test_a_replaced_file_is_another_model(tmp_path):
    ids = set()
    for weights in (b"GGUF one", b"GGUF two"):
        (tmp_path / "mine.gguf").write_bytes(weights)
        async with running(tmp_path, model=str(tmp_path / "mine.gguf")) as embedder:
            ids.add(embedder.model)
    assert len(ids) == 2


async def test_a_missing_file_is_a_config_error(bot):
    bot.config = 'embeddings.model = "missing.gguf"'
    with pytest.raises(ConfigError, match="there is no file"):
        bot.build()


async def test_without_the_extra_it_is_absent(bot, monkeypatch, autojump_clock):
    bot.config = "[embeddings]"
    monkeypatch.setattr("sixgate.plugins.local.children.find_spec", lambda name: None)
    async with bot.running():
        state = await bot.host.shared(Embedder).settled()
    assert state.name == "absent"
    assert "`local` extra" in state.reason


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", {"model_type": "mpnet"}, "mpnet architecture"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "Dense layer"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pooling"),
        ("tokenizer.json", {"model": {"type": "WordPiece"}, "normalizer": {"lowercase": False}}, "tokenizer"),
    ],
)
def test_a_model_that_would_convert_wrongly_is_refused(tmp_path, file, content, reason):
    files = {name: {} for name in convert_bert.DESCRIPTION_FILES}
    files["config.json"] = {"model_type": "bert", "hidden_act": "gelu"}
    files["1_Pooling/config.json"] = {"pooling_mode_mean_tokens": True}
    (tmp_path / "1_Pooling").mkdir()
    for name, value in (files | {file: content}).items():
        (tmp_path / name).write_text(json.dumps(value))
    with pytest.raises(WrongModel, match=reason):
        convert_bert.read_config(tmp_path)
