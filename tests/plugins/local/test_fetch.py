import shutil
import socket
import ssl

import gguf
import pytest
import trio

from sixgate.plugins.local.children import spawn
from sixgate.plugins.local.jobs import Fetch, LocalModelError, WrongModel
from tests.plugins.local.hub import checkpoint

GGUF = b"GGUF" + bytes(1000)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "cache" / "model.gguf"


async def fetch(hub_url, target, file=None, **network):
    with trio.fail_after(60):
        async with spawn(Fetch("acme/tiny", file, str(target), hub_url, **network)) as child:
            await child.answer()


def leftovers(target):
    return sorted(path.name for path in target.parent.iterdir() if path.suffix != ".lock")


async def test_a_checkpoint_becomes_a_gguf_and_nothing_else_is_kept(hub, target):
    hub.repos["acme/tiny"] = checkpoint()
    await fetch(hub.url, target)

    reader = gguf.GGUFReader(target)
    tensors = {tensor.name: tensor for tensor in reader.tensors}
    assert {name: tensor.tensor_type.name for name, tensor in tensors.items()} == {
        "blk.0.attn_q.weight": "Q8_0",
        "blk.0.attn_k.weight": "Q8_0",
        "blk.0.ffn_down.weight": "F32",  # its rows do not divide into blocks
        "output_norm.weight": "F32",
    }
    keys = tensors["blk.0.attn_k.weight"]
    rows = gguf.dequantize(keys.data, keys.tensor_type)[:, 0].round().tolist()
    assert rows == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]
    assert reader.fields["tokenizer.ggml.tokens"].contents() == ["a", "b", "ab", "<end>", "[PAD4]"]
    assert leftovers(target) == ["model.gguf"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"model_type": "gpt2"}, "the gpt2 architecture"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE scaling"),
        ({"pre_tokenizer": {"type": "Metaspace"}}, "its tokenizer"),
    ],
)
async def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, target, changes, complaint):
    hub.repos["acme/tiny"] = checkpoint(**changes)
    with pytest.raises(WrongModel, match=f"^{complaint} is not supported.*name a GGUF"):
        await fetch(hub.url, target)
    assert hub.downloads() == ["config.json", "tokenizer.json"]
    assert leftovers(target) == []


async def test_a_gguf_comes_with_all_its_parts_and_no_others(hub, tmp_path):
    parts = ["q4-00001-of-00002.gguf", "q4-00002-of-00002.gguf"]
    hub.repos["acme/tiny"] = dict.fromkeys([*parts, "q8-00001-of-00002.gguf"], GGUF)
    await fetch(hub.url, tmp_path / parts[0], parts[0])
    assert leftovers(tmp_path / parts[0]) == parts


@pytest.mark.parametrize(
    ("files", "file", "message"),
    [
        (None, None, "the hub has no public repo acme/tiny; check the spelling"),
        ({"q4.gguf": GGUF}, None, "the repo has no safetensors model; name one of its GGUF files, such as q4.gguf"),
        ({"q4.gguf": GGUF}, "q5.gguf", "the repo has no file q5.gguf; name one of its GGUF files, such as q4.gguf"),
        ({"q4.gguf": b"<html>"}, "q4.gguf", "q4.gguf is not a GGUF file"),
    ],
)
async def test_a_wrong_name_is_explained_in_one_line(hub, target, capfd, files, file, message):
    hub.repos["acme/tiny"] = files
    with pytest.raises(WrongModel) as raised:
        await fetch(hub.url, target, file)
    assert str(raised.value) == message
    assert capfd.readouterr().err == ""
    assert leftovers(target) == []


async def test_no_network_is_explained(target):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LocalModelError, match=r"^cannot reach the hub \(.*refused\); check the network"):
            await fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}", target)


async def test_the_download_goes_through_the_proxy(hub, target):
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        await fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}", target, "q4.gguf", proxy=hub.url)
    assert target.read_bytes() == GGUF


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_a_private_authority_is_trusted_only_when_named(hub, target, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    await trio.run_process([*request.split(), "-keyout", key, "-out", certificate], capture_stderr=True)
    hub.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    hub.tls.load_cert_chain(certificate, key)
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    url = hub.url.replace("http:", "https:")
    with pytest.raises(LocalModelError, match="CERTIFICATE_VERIFY_FAILED"):
        await fetch(url, target, "q4.gguf")
    await fetch(url, target, "q4.gguf", ca_file=str(certificate))
    assert target.read_bytes() == GGUF


async def test_a_timeout_of_many_years_is_accepted(hub, target, monkeypatch):
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "2000000000")
    await fetch(hub.url, target, "q4.gguf")
    assert target.exists()


async def test_offline_mode_is_obeyed(hub, target, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(LocalModelError, match="HF_HUB_OFFLINE is set"):
        await fetch(hub.url, target)
    assert hub.requests == []


async def test_no_token_is_sent_and_nothing_but_the_model_is_asked_for(hub, target, tmp_path, monkeypatch):
    saved = tmp_path / ".cache" / "huggingface" / "token"
    saved.parent.mkdir(parents=True)
    saved.write_text("hf_on_disk")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HF_TOKEN", "hf_in_environment")
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    await fetch(hub.url, target, "q4.gguf")
    assert {request.headers["Authorization"] for request in hub.requests} == {None}
    assert all("acme/tiny" in request.path for request in hub.requests)


async def test_a_cancelled_download_leaves_nothing(hub, target):
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    hub.flowing.clear()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(fetch, hub.url, target, "q4.gguf")
        assert await trio.to_thread.run_sync(hub.stalled.wait, 60)
        assert not target.exists()
        nursery.cancel_scope.cancel()
    assert leftovers(target) == []


async def test_two_processes_download_once_and_clear_what_a_killed_one_left(hub, target):
    hub.repos["acme/tiny"] = {"q4.gguf": GGUF}
    (target.parent / ".model.gguf.partial").mkdir(parents=True)
    (target.parent / ".model.gguf.partial" / "q4.gguf").write_bytes(GGUF[:10])
    async with trio.open_nursery() as nursery:
        for _ in range(2):
            nursery.start_soon(fetch, hub.url, target, "q4.gguf")
    assert hub.downloads() == ["q4.gguf"]
    assert target.read_bytes() == GGUF
    assert leftovers(target) == ["model.gguf"]
