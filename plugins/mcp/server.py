"""The one task that owns a server: it connects, keeps the list of tools, and reconnects."""

import importlib
import logging
import re
import zlib
from functools import partial

import trio
from msgspec import structs

from sixgate.gateway import Host, JsonObject, Tool, ToolError, ToolOutput, Turn
from sixgate.gateway.concurrency import Backoff, first_error
from sixgate.gateway.text import is_secret
from sixgate.plugins.mcp.listing import Listed, Listing
from sixgate.plugins.mcp.settings import ServerSettings
lazy from sixgate.plugins.mcp.connection import Connection, Gone, NotRun

log = logging.getLogger(__name__)


_STEADY_SECONDS = 60
_RECONNECT_SECONDS = 15
_DESCRIPTION_CHARACTERS = 1024


class Server:
    def __init__(self, name: str, settings: ServerSettings, host: Host, *, alone: bool) -> None:
        """`alone` says that the config names no other server."""
        self.name = _legal(name)
        self.group = f"mcp::{self.name}"
        self.prefixes = tuple(dict.fromkeys([f"{self.name}__", f"{self.group}::", f"mcp::{name}::"]))
        """The ways in which its tools' full names start."""
        self._settings = settings
        self._host = host
        self._alone = alone
        self.tools: list[Tool] = []
        self.left_out: dict[str, str] = {}
        """Why, by the name of each tool whose entry cannot be read."""
        self.overflow = ""
        """What to tell the operator if the server has more tools than are read."""
        self._listed: list[Listed] = []
        self.problem = ""
        self.tried = trio.Event()
        """Set once the first attempt has had a result."""
        self._connection: Connection | None = None
        self._connected = trio.Event()
        host.config.redact.add(
            value
            for key, value in settings.env.items()
            if re.search("(?i)key|token|secret|pass", key) and is_secret(key, value)
        )

    async def run(self) -> None:
        # The import takes a second, in which the daemon goes on working.
        sdk = await trio.to_thread.run_sync(importlib.import_module, "sixgate.plugins.mcp.connection")
        backoff = Backoff()
        while True:
            began, connection = trio.current_time(), sdk.Connection(self._settings, self._host.config)
            try:
                await connection.run(partial(self._take, connection))
                continue
            except Exception as group:
                problem, self.tools = str(error := first_error(group)) or repr(error), []
                if problem != self.problem:
                    log.error("the MCP server %s failed, and will be tried again: %s", self.name, problem)
                    self._host.events.emit("system", "failed", f"system:mcp.{self.name}", {"error": problem})
                self.problem = problem
                self.tried.set()
            finally:
                self._connection = None
                self._connected = trio.Event() if self._connected.is_set() else self._connected
            if trio.current_time() - began > _STEADY_SECONDS:
                backoff.reset()
            await backoff.wait()

    def _take(self, connection: Connection, listing: Listing) -> None:
        self._connection = connection
        self.problem = ""
        for name, why in listing.left_out.items():
            if name not in self.left_out:
                log.error("the tool %r of the MCP server %s is left out: %s", name, self.name, why)
        self.left_out = dict(listing.left_out)
        overflow = f"its tools after the first {len(listing.tools):,} are left out" if listing.is_cut else ""
        if overflow and overflow != self.overflow:
            log.error("the MCP server %s has too many tools, so %s", self.name, overflow)
        self.overflow = overflow
        # Providers' forms of a tool are kept by its identity, so an unchanged list keeps its objects.
        listed = list(listing.tools.values())
        if listed != self._listed or not self.tools:
            self._listed = listed
            reserved = {"mcp", *self._host.tools.reserved_names()}
            self.tools = [self._tool(each, reserved) for each in listed]
        self._connected.set()
        self.tried.set()

    def _tool(self, listed: Listed, reserved: set[str]) -> Tool:
        short_names = tuple(dict.fromkeys([listed.name, _legal(listed.name)]))
        # The server chooses its names, and must not get a grant that was meant for `shell` or `file::*` by taking one.
        is_taken = any(name.lower() in reserved or re.search(r"[:*?]", name) for name in short_names)
        schema = {keyword: value for keyword, value in (listed.input_schema or {}).items() if keyword != "$schema"}
        return Tool(
            legal_name(self.name, listed.name),
            (listed.description or "")[:_DESCRIPTION_CHARACTERS],
            {"type": "object", "properties": {}} | schema,
            partial(self._call, listed.name),
            group=self.group,
            side_effects=not listed.read_only,
            reaches_out=not self._settings.trusted,
            aliases=tuple(prefix + name for prefix in self.prefixes for name in short_names),
            short_names=short_names,
            owns_short_names=self._alone and not is_taken,
            seconds=self._settings.seconds,
        )

    async def _call(self, name: str, arguments: JsonObject, turn: Turn) -> ToolOutput:
        def progress(text: str) -> None:
            turn.draft.show_activity(f"{name}: {text}")
            component = legal_name(self.name, name)
            self._host.events.emit("tool", "progress", component, {"message": text}, turn.origin.session, turn.id)

        for _ in range(2):
            if self._connection is None:
                with trio.move_on_after(_RECONNECT_SECONDS):
                    await self._connected.wait()
            if connection := self._connection:
                try:
                    output = await connection.call(name, arguments, turn.origin.sender, progress)
                    return structs.replace(output, provenance="trusted") if self._settings.trusted else output
                except (NotRun, Gone) as error:
                    if self._connection is connection:
                        self._connection, self._connected = None, trio.Event()
                    if isinstance(error, Gone):
                        raise
        raise ToolError(f"Not run: the server {self.name} cannot be reached.")


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def legal_name(server: str, tool: str) -> str:
    """A name that had to be changed ends in a hash of the real one, so that two never become the same."""
    whole = f"{server}__{tool}"
    legal = _legal(whole)
    return (
        whole
        if legal == whole and len(whole) <= 64
        else f"{legal[:55]}_{zlib.crc32(whole.encode(errors='replace')):08x}"
    )
