"""Parsing in a child process, which has little time and memory and can be stopped."""

from collections.abc import Callable
from typing import overload

import msgspec
import trio

from sixgate.gateway.concurrency import process_wide
from sixgate.plugins.processes.fork_server import ForkServer, run_job

PARSE_SECONDS = 25
IDLE_SECONDS = 60  # a server holds about 40 MB, so it is kept only while files keep coming
_parsers = process_wide(2, each=1)
_idle: trio.lowlevel.RunVar[dict[ForkServer, trio.Event]] = trio.lowlevel.RunVar("idle_fork_servers")
"""The servers that wait for a job, each with an event that is set when it gets one."""


@overload
async def parse_in_child(person: str, parse: Callable[..., str], *arguments: object) -> str: ...
@overload
async def parse_in_child[T](person: str, parse: Callable[..., T], *arguments: object, returns: type[T]) -> T: ...
async def parse_in_child(person: str, parse: Callable[..., object], *arguments: object, returns: type = str) -> object:
    """Run a module's function in a child with little time and memory, which is killed if this is cancelled.

    A small PDF or web page can be made to keep its parser busy for hours, which no thread could be stopped from.
    The function returns text, or else the type that `returns` names, which msgspec must be able to encode.
    """
    async with _parsers().slot(person):
        server = _take_idle_server() or ForkServer()
        try:
            fork = server.fork(parse.__module__)
            output = await trio.to_thread.run_sync(
                run_job, fork, parse, arguments, PARSE_SECONDS, abandon_on_cancel=True
            )
        except BaseException:
            server.stop()
            raise
        _keep(server)
    # Not pickle, which would let a file that has taken over its parser run code here.
    return msgspec.msgpack.decode(output, type=returns)


def _take_idle_server() -> ForkServer | None:
    idle = _idle.get({})
    for server in reversed(idle):
        if server.is_alive():
            idle.pop(server).set()
            return server
    return None


def _keep(server: ForkServer) -> None:
    """Offer a server to the next job. It is stopped if none comes, or when the program's trio run ends."""
    idle = _idle.get({})
    _idle.set(idle)
    taken = idle[server] = trio.Event()

    async def stop_unless_taken() -> None:
        try:
            with trio.move_on_after(IDLE_SECONDS):
                await taken.wait()
        finally:
            if not taken.is_set():
                del idle[server]
                server.stop()

    # Callers have no nursery that outlasts their own job.
    trio.lowlevel.spawn_system_task(stop_unless_taken)
