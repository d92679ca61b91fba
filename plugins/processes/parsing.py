"""Parsing in a child process, which has little time and memory and can be stopped."""

import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import overload

import msgspec
import trio

from sixgate.gateway import Unreadable
from sixgate.gateway.concurrency import process_wide
from sixgate.gateway.text import valid_unicode

PARSE_SECONDS = 25
_NICENESS = 10  # on a busy machine, chats come first
_PARSE_BYTES = 2**30
_parsers = process_wide(2, each=1)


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
        child = _start_child()
        try:
            output = await trio.to_thread.run_sync(_result, child, parse, arguments, abandon_on_cancel=True)
        finally:
            child.kill()
    # Not pickle, which would let a file that has taken over its parser run code here.
    return msgspec.msgpack.decode(output, type=returns)


def _start_child() -> subprocess.Popen[bytes]:
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", "from sixgate.plugins.processes.parsing import _serve; _serve()"],
        env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    with suppress(OSError):  # it may have ended already
        os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
        if sys.platform == "linux":  # niceness alone lets it finish its time slice whenever one of our threads wakes
            os.sched_setscheduler(child.pid, os.SCHED_IDLE, os.sched_param(0))
    return child


def _result(child: subprocess.Popen[bytes], parse: Callable[..., object], arguments: tuple[object, ...]) -> bytes:
    with child:
        try:
            output, _ = child.communicate(pickle.dumps((parse, arguments)), timeout=PARSE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Unreadable("it takes too long to read") from None
        finally:
            child.kill()
    if child.returncode:
        raise Unreadable(output.decode(errors="replace") or "it is too complex to read")
    return output


def _serve() -> None:
    for kind, most in ((resource.RLIMIT_AS, _PARSE_BYTES), (resource.RLIMIT_CPU, 2 * PARSE_SECONDS)):
        with suppress(ValueError, OSError):  # macOS has no limit on address space
            resource.setrlimit(kind, (most, most))
    parse, arguments = pickle.load(sys.stdin.buffer)
    try:
        with redirect_stdout(sys.stderr):  # some libraries print their warnings
            result = parse(*arguments)
        sys.stdout.buffer.write(msgspec.msgpack.encode(valid_unicode(result) if isinstance(result, str) else result))
    except Unreadable as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(1)
