"""The program behind `drivers.PythonStage`."""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import trio

from sixgate.gateway import Agent, Image, Runtime, load_config


@dataclass
class Words:
    words: list[str]


async def main(config, port):
    async def answer(user, text, photo, typed):
        images = [Image("image/jpeg", Path(photo).read_bytes())] if photo else []
        reply = await agents[user].send(text, images=images, output_type=Words if typed else None)
        async with sending:
            await stream.send_all(json.dumps([user, reply.text[-100:]]).encode() + b"\n")

    async with Runtime(load_config(config)) as runtime, trio.open_nursery() as nursery:
        tools = ["file::*", "memory::*", "agent::*", "mcp::*"]
        agents = defaultdict(Agent("rig/rig", runtime=runtime, tools=tools, loops={"enabled": False}).fork)
        stream, sending, rest = await trio.open_tcp_stream("127.0.0.1", int(port)), trio.Lock(), b""
        async for chunk in stream:
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                nursery.start_soon(answer, *json.loads(line))


trio.run(main, *sys.argv[1:])
