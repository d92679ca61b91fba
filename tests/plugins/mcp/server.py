"""A server on the SDK, which speaks the newest protocol. With `noisy` it misbehaves as real ones do."""

import os
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

NAMES = ["env", "exit", "hang", "sender", "notes.find all", "notes/find all", "n" * 90]
NAMES += [f"filler{number}" for number in range(200 * ("many" in sys.argv))]


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [types.Tool(name=name, description=f"About {name}", input_schema={"type": "object"}) for name in NAMES]
    return types.ListToolsResult(
        tools=tools[start : start + 5], next_cursor=str(start + 5) if tools[start + 5 :] else None
    )


async def call_tool(context, params):
    if params.name == "exit":
        os._exit(1)
    if params.name == "hang":
        Path("pipe").write_text("hanging")
        try:
            await anyio.sleep_forever()
        finally:
            Path("pipe2").write_text("cancelled")
    answers = {
        "env": str(dict(os.environ)),
        "sender": f"{context.protocol_version} {(params.meta or {}).get('sixgate/sender')}",
    }
    return types.CallToolResult(content=[types.TextContent(type="text", text=answers.get(params.name, params.name))])


async def main():
    server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if "noisy" in sys.argv:
    print("Welcome!", flush=True)
    print("x" * 300_000, file=sys.stderr)
anyio.run(main)
