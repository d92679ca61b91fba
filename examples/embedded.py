"""The whole gateway inside a program's own nursery: `python examples/embedded.py BASE_URL MODEL [KEY]`."""

import json
import secrets
import sys
import tempfile

import trio

from sixgate.gateway import Config, Gateway, HttpRequest

KEY = secrets.token_urlsafe()


async def main(base_url: str, model: str, api_key: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "gateway": {"data_dir": folder},
            "providers": {"main": {"kind": "openai", "base_url": base_url, "api_key": api_key}},
            "agents": {"default": {"model": f"main/{model}"}},
            "http": {"port": 0, "keys": {"app": KEY}},
            "permissions": {"users": ["http:app"]},
        }
        async with Gateway(Config(config)).running() as gateway:
            url = f"http://127.0.0.1:{gateway.port}/v1/agents/default/chat"
            request = HttpRequest("POST", url, {"Authorization": f"Bearer {KEY}"}, b'{"message": "Hello"}')
            print(json.loads((await gateway.host.http.fetch(request, seconds=120)).body)["content"])


trio.run(main, *sys.argv[1:])
