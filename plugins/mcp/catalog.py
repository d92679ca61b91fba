"""All servers' tools, sent with each request while they are few and found by search once they are many."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

import trio

from sixgate.gateway import ContextSource, JsonObject, LateGroup, Tool, ToolError, Turn, tool
from sixgate.plugins.mcp.server import Server
from sixgate.plugins.memory.terms import terms_of

_FIRST_WAIT_SECONDS = 8
_FOUND = 5


class McpTools(ContextSource):
    def __init__(self, servers: Sequence[Server], search_above_tokens: float) -> None:
        self.servers, self._threshold = servers, search_above_tokens
        self._wait_until = -inf
        options: dict[str, Any] = {
            "group": "mcp",
            "needs_grant": False,
            "offered": lambda turn: any(self._usable(turn)),
        }
        described = f"Find tools by keywords, among those of: {', '.join(server.name for server in servers)[:500]}."
        self._by_search = [
            tool(self.mcp_search, description=described, side_effects=False, **options),
            tool(self.mcp_call, stands_for=self._meant, **options),
        ]

    def tools(self) -> Sequence[Tool]:
        every = [each for server in self.servers for each in server.tools]
        return self._by_search if sum([each.tokens for each in every]) > self._threshold else every

    def own_tools(self) -> Sequence[Tool]:
        """The tools that take the servers' place once those are many."""
        return self._by_search

    def late_groups(self) -> dict[str, LateGroup]:
        """Each server's tools, for checking the names in the config."""
        return {
            server.group: LateGroup(
                server.prefixes,
                server.tools if server.tried.is_set() and not server.problem else None,
            )
            for server in self.servers
        }

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        self._wait_until = trio.current_time() + _FIRST_WAIT_SECONDS
        async with trio.open_nursery() as nursery:
            for server in self.servers:
                nursery.start_soon(server.run)
            task_status.started()

    async def instructions(self, turn: Turn) -> str:
        """Just after a start, those who may use a server wait a moment for it rather than go without."""
        for server in self.servers:
            if not server.tried.is_set() and turn.rights.tools.permits(f"mcp::{server.name}::*"):
                with trio.move_on_at(self._wait_until):
                    await server.tried.wait()
        return ""

    async def diagnose(self) -> list[str]:
        for server in self.servers:
            await server.tried.wait()
        problems = [f"{s.name}: {s.problem}; check its `command` or `url`" for s in self.servers if s.problem]
        for server in self.servers:
            if server.overflow:
                problems.append(f"{server.name}: {server.overflow}; set the server up to offer fewer")
            for name, why in server.left_out.items():
                problems.append(
                    f"{server.name}: the tool {name!r} is left out: {why}; ask the server's author to mend it"
                )
        return problems

    async def mcp_search(self, query: str, turn: Turn) -> str:
        wanted = set(terms_of(query))
        matching = [(wanted & set(terms_of(f"{each.name} {each.description}")), each) for each in self._usable(turn)]
        counts = Counter(term for terms, _ in matching for term in terms)
        best = sorted((pair for pair in matching if pair[0]), key=lambda pair: -sum(1 / counts[t] for t in pair[0]))
        lines = (f"{each.name}: {each.description}\n{json.dumps(each.parameters)}" for _, each in best[:_FOUND])
        return "\n\n".join(lines) or "No tool matches. Try other words."

    async def mcp_call(self, name: str, arguments: dict[str, Any]) -> str:
        """Call a tool that mcp_search found."""
        raise AssertionError("`stands_for` puts the real tool in this one's place")

    def _meant(self, call: JsonObject) -> tuple[Tool, JsonObject]:
        meant = next((each for server in self.servers for each in server.tools if each.name == call.get("name")), None)
        if meant is None or not isinstance(arguments := call.get("arguments", {}), dict):
            raise ToolError("Give `name` as mcp_search does, and `arguments` as an object.")
        return meant, arguments

    def _usable(self, turn: Turn) -> Iterator[Tool]:
        return (each for server in self.servers for each in server.tools if each.within(turn.rights.tools))
