import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, suppress
from itertools import pairwise

import psutil
import pytest
import trio

from sixgate.plugins.local import server as server_module
from sixgate.plugins.local.jobs import LocalModelError, Serve
from sixgate.plugins.local.server import Server

QUESTION = {"messages": [{"role": "user", "content": "What is the capital of France?"}], "max_tokens": 10}


def call(url, key=None, body=None, method=None):
    headers = {"Origin": "http://example.test"} | ({"Authorization": f"Bearer {key}"} if key else {})
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)


def listener(url):
    """The child of ours that listens at this URL."""
    port = int(url.rpartition(":")[2])
    children = psutil.Process().children(recursive=True)
    [child] = [child for child in children if any(link.laddr.port == port for link in child.net_connections())]
    return child


def test_the_converted_model_makes_sense(llama_server):
    with call(f"{llama_server.base_url}/chat/completions", llama_server.key, QUESTION | {"temperature": 0}) as reply:
        assert "Paris" in json.load(reply)["choices"][0]["message"]["content"]


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/messages", "/completion"])
def test_it_answers_only_with_the_key(llama_server, path):
    body = QUESTION | {"input": "Hi", "prompt": "Hi", "max_output_tokens": 2, "n_predict": 2}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        call(llama_server.root_url + path, "wrong", body)
    with call(llama_server.root_url + path, llama_server.key, body) as reply:
        assert reply.status == 200


def test_web_pages_may_not_call_it(llama_server):
    with call(f"{llama_server.base_url}/chat/completions", method="OPTIONS") as reply:
        assert not reply.headers["Access-Control-Allow-Origin"]


async def test_the_child_is_private_quiet_and_reaped(llama_model, monkeypatch, capfd):
    monkeypatch.setenv("TELEGRAM_TOKEN", "canary")
    monkeypatch.setenv("HF_TOKEN", "canary")
    server = Server(Serve(str(llama_model), "canary", context_tokens=512, threads=1))
    async with trio.open_nursery() as nursery:
        await nursery.start(server.run)
        child = listener(await server.url())
        assert "canary" not in str((child.cmdline(), child.environ()))
        assert {link.laddr.ip for link in child.net_connections()} == {"127.0.0.1"}
        assert os.getsid(child.pid) == child.pid
        with call(f"{await server.url()}/props", "canary") as reply:
            assert json.load(reply)["default_generation_settings"]["n_ctx"] == 512
        nursery.cancel_scope.cancel()
    assert not child.is_running()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("end", [psutil.Process.kill, psutil.Process.terminate])
async def test_it_comes_back_after_being_ended(llama_model, nursery, caplog, end):
    server = Server(Serve(str(llama_model), "key", context_tokens=512, threads=1))
    await nursery.start(server.run)
    end(listener(await server.url()))
    with trio.fail_after(60):
        while "Restarting" not in caplog.text:
            await trio.sleep(0.01)
        url = await server.url()
    with call(f"{url}/v1/chat/completions", "key", QUESTION) as reply:
        assert reply.status == 200


async def test_a_failed_start_is_explained_by_its_last_lines(llama_model, tmp_path):
    with llama_model.open("rb") as model:
        (tmp_path / "cut.gguf").write_bytes(model.read(5_000_000))
    with pytest.raises(LocalModelError, match=r"^llama.cpp did not start: .*corrupted or incomplete.*$"):
        await Server(Serve(str(tmp_path / "cut.gguf"), "key", context_tokens=512)).run()


def test_it_dies_with_a_killed_parent(llama_model):
    program = """
import sys, trio
from sixgate.plugins.local.children import Serve, spawn
async def main():
    async with spawn(Serve(sys.argv[1], "key", 512, 1)) as child:
        print(await child.answer(), flush=True)
        await child.ending()
trio.run(main)
"""
    with subprocess.Popen([sys.executable, "-c", program, llama_model], stdout=subprocess.PIPE, text=True) as parent:
        try:
            child = listener(parent.stdout.readline())
        finally:
            parent.kill()

    async def until_dead():
        with trio.fail_after(60):
            while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
                await trio.sleep(0.01)

    with suppress(psutil.NoSuchProcess):
        trio.run(until_dead)


async def test_failing_restarts_back_off_and_callers_hear_why(monkeypatch, nursery, autojump_clock):
    starts = []

    class Doomed:
        async def answer(self):
            if len(starts) > 1:
                raise LocalModelError("out of memory")
            return "http://127.0.0.1:1"

        async def ending(self):
            return "its process ended on signal 9"

    @asynccontextmanager
    async def spawn(job):
        starts.append(trio.current_time())
        yield Doomed()

    monkeypatch.setattr(server_module, "spawn", spawn)
    server = Server(Serve("a.gguf", "key", context_tokens=512))
    await nursery.start(server.run)
    await trio.sleep(200)
    pauses = [later - earlier for earlier, later in pairwise(starts)]
    assert pauses[:9] == pytest.approx([0.5, 1, 2, 4, 8, 16, 32, 60, 60], rel=0.25)
    with pytest.raises(LocalModelError, match="out of memory"):
        await server.url()
