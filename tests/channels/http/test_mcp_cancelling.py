"""Cancelling a call to `/mcp` on the installed daemon."""

import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.daemon import running_daemon

KEY = "app-key-0123456789"


def test_a_cancellation_stops_its_own_call_and_not_another_clients_with_the_same_key_and_id():
    reached_model = queue.Queue()
    may_answer = threading.Event()

    async def script(request, body):
        reached_model.put(body)
        await asyncio.to_thread(may_answer.wait, 20)

    def post(session, **body):
        headers = {"Authorization": f"Bearer {KEY}"} | ({"Mcp-Session-Id": session} if session else {})
        body["jsonrpc"] = "2.0"
        return httpx2.post(f"{daemon.url}/mcp", headers=headers, json=body, trust_env=False, timeout=10)

    settings = f"http.keys.app = '{KEY}'\npermissions.users = ['http:app']"
    question = {"name": "ask_default", "arguments": {"message": "Hi"}}
    with running_daemon(settings, script) as daemon, ThreadPoolExecutor() as pool:
        sessions = [post("", id=0, method="initialize").headers["Mcp-Session-Id"] for _ in range(2)]
        cancelled, other = (pool.submit(post, each, id=1, method="tools/call", params=question) for each in sessions)
        for _ in sessions:
            reached_model.get(timeout=10)
        post(sessions[0], method="notifications/cancelled", params={"requestId": 1})
        assert cancelled.result().json()["error"]["code"] == -32800
        may_answer.set()
        assert not other.result().json()["result"]["isError"]
