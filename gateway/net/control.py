"""The private socket between the CLI and a running daemon: JSON, one value to a line."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, overload
lazy import tempfile

import msgspec
import trio

from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)

_ADDRESS_BYTES = 100
SOCKET_NAME = "control.sock"
MAX_LINE_BYTES = 128 * 2**20


class Disconnected(SixgateError):
    """The other end of the private socket has gone."""


class ControlConnection:
    """Several tasks may send at once; one may receive."""

    def __init__(self, stream: trio.abc.Stream) -> None:
        self._stream = stream
        self._received = bytearray()
        self._sending = trio.Lock()

    async def send(self, value: object) -> None:
        line = msgspec.json.encode(value) + b"\n"
        async with self._sending:
            try:
                await self._stream.send_all(line)
            except trio.BrokenResourceError, trio.ClosedResourceError:
                raise Disconnected("the connection to the daemon was closed") from None
            except trio.Cancelled:
                await trio.aclose_forcefully(self._stream)  # half a line may have gone out
                raise

    @overload
    async def receive[T](self, kind: type[T]) -> T: ...
    @overload
    async def receive(self, kind: object) -> Any: ...
    async def receive(self, kind: Any) -> Any:
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            try:
                data = await self._stream.receive_some()
            except trio.BrokenResourceError, trio.ClosedResourceError:
                data = b""
            if not data or searched > MAX_LINE_BYTES:
                raise Disconnected("the connection to the daemon was closed")
            self._received += data
        line, self._received = self._received[:end], self._received[end + 1 :]
        return msgspec.json.decode(line, type=kind)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await trio.aclose_forcefully(self._stream)


ControlHandler = Callable[[ControlConnection], Awaitable[None]]


async def connect_to_daemon(data_dir: Path, endpoint: str) -> ControlConnection | None:
    """Open one of `host.controls`, or return None if no daemon is running on that directory."""
    try:
        with _socket_path(data_dir) as path:
            connection = ControlConnection(await trio.open_unix_socket(path))
    except FileNotFoundError, ConnectionRefusedError:
        return None
    except OSError as error:
        raise SixgateError(f"cannot reach the daemon through {data_dir / SOCKET_NAME}: {error.strerror}") from None
    await connection.send(endpoint)
    return connection


async def serve_control(
    data_dir: Path, handle: Callable[[str, ControlConnection], Awaitable[None]], task_status: trio.TaskStatus[None]
) -> None:
    """An existing socket is replaced: it is stale, or another daemon's on a shared store, and either will do."""

    async def serve(stream: trio.SocketStream) -> None:
        async with ControlConnection(stream) as connection:
            try:
                await handle(await connection.receive(str), connection)
            except* Disconnected:
                pass
            except* Exception:
                log.exception("a request on the private socket failed")

    file = data_dir / SOCKET_NAME
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    with trio.socket.socket(trio.socket.AF_UNIX) as socket:
        with _socket_path(data_dir) as path:
            await socket.bind(path)
        ours = file.stat().st_ino
        try:
            file.chmod(0o600)
            socket.listen()
            task_status.started()
            await trio.serve_listeners(serve, [trio.SocketListener(socket)])
        finally:
            with suppress(FileNotFoundError):
                if file.stat().st_ino == ours:
                    file.unlink()


@contextmanager
def _socket_path(data_dir: Path) -> Iterator[str]:
    """A data directory's path can be too long for a socket's address, and is then reached through a short link."""
    direct = data_dir.absolute() / SOCKET_NAME
    if len(bytes(direct)) < _ADDRESS_BYTES:
        yield str(direct)
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "d")
        link.symlink_to(data_dir.absolute())
        yield str(link / SOCKET_NAME)
