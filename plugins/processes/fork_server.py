"""A child process that forks once for each file to parse, since starting Python costs far more than most files do.

The server never sees a file, so each fork starts clean. The fork server of `multiprocessing` would not do: it inherits
the daemon's environment, with its secrets, and imports the main module of whatever program we run in.
"""

import importlib
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from sixgate.gateway import Unreadable
from sixgate.gateway.text import valid_unicode

_NICENESS = 10  # chats come first; under SCHED_IDLE, one busy program would leave it no time for even a small file
_MEMORY_BYTES = 2**30
_SUCCEEDED = b"\0succeeded"  # the server adds it to the output of a fork that ended well


class TooSlow(Unreadable):
    """The parser ran out of time, which may be due to a busy machine and not to the file."""

    def __init__(self) -> None:
        super().__init__("it takes too long to read")


class ForkServer:
    """The daemon's handle on a server, which runs one job at a time."""

    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
                env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,  # so that one signal reaches its fork too
            )
        with suppress(OSError):  # it may have ended already
            os.setpriority(os.PRIO_PROCESS, self.process.pid, _NICENESS)

    def is_alive(self) -> bool:
        """False if something else has killed it, such as a lack of memory."""
        return self.process.poll() is None

    def fork(self, module: str) -> socket.socket:
        """Ask for a fork that has imported a module. Returns the connection to it, for `run_job`."""
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):  # if the server has died, the connection is closed at once
            socket.send_fds(self._control, [module.encode()], [theirs.fileno()])
        return ours

    def stop(self) -> None:
        """Kill the server and its fork, without waiting for them."""
        if self.process.returncode is None:  # once it has been waited for, its id may be another's
            with suppress(OSError):  # it may have ended already
                os.killpg(self.process.pid, signal.SIGKILL)
        self._control.close()
        threading.Thread(target=self.process.wait, daemon=True).start()


def run_job(fork: socket.socket, parse: Callable[..., object], arguments: tuple[object, ...], seconds: float) -> bytes:
    """Block until the fork has called the function, and return the result in MessagePack. Raises `Unreadable`."""
    deadline = time.monotonic() + seconds
    output = bytearray()
    try:
        with fork, suppress(ConnectionError):
            fork.settimeout(seconds)
            fork.sendall(pickle.dumps((parse, arguments, seconds)))
            while True:
                fork.settimeout(max(deadline - time.monotonic(), 0.001))
                chunk = fork.recv(2**18)
                if not chunk:
                    break
                output += chunk
    except TimeoutError:
        raise TooSlow from None
    if not output.endswith(_SUCCEEDED):
        raise Unreadable(output.decode(errors="replace") or "it is too complex to read")
    return bytes(output.removesuffix(_SUCCEEDED))


def _serve() -> None:
    control = socket.socket(fileno=sys.stdin.fileno())
    while True:
        module, descriptors, _, _ = socket.recv_fds(control, 1024, 1)
        if not descriptors:  # the daemon has gone
            return
        with socket.socket(fileno=descriptors[0]) as connection:
            importlib.import_module(module.decode())
            fork = os.fork()
            if fork == 0:
                succeeded = False
                try:
                    control.close()
                    succeeded = _parse(connection)
                finally:
                    os._exit(0 if succeeded else 1)
            _, status = os.waitpid(fork, 0)
            if status == 0:
                connection.sendall(_SUCCEEDED)


def _parse(connection: socket.socket) -> bool:
    """Do one job in a fork, and send its result or the reason why there is none."""
    with suppress(ValueError, OSError):  # macOS has no limit on address space
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    parse, arguments, seconds = pickle.load(connection.makefile("rb"))
    with suppress(ValueError, OSError):  # this ends it even if the daemon has died
        resource.setrlimit(resource.RLIMIT_CPU, (int(2 * seconds), int(2 * seconds)))
    try:
        result = parse(*arguments)
    except Unreadable as error:
        connection.sendall(str(error).encode())
        return False
    connection.sendall(msgspec.msgpack.encode(valid_unicode(result) if isinstance(result, str) else result))
    return True
