"""Asking the daemon something from the CLI."""

from contextlib import AsyncExitStack
from typing import TypeVar

import msgspec
import trio

from sixgate.gateway.config.load import Config
from sixgate.gateway.control import Answer, Disconnected, connect_to_daemon
from sixgate.gateway.daemon.gateway import Gateway
from sixgate.gateway.errors import SixgateError

T = TypeVar("T")

_SECONDS = 120


async def ask_daemon(config: Config, endpoint: str, request: object, kind: type[T]) -> T:
    """Call an endpoint made with `answering`. If no daemon is running, this process opens the store for the call."""
    answer = Answer(error=f"the daemon did not answer within {_SECONDS} seconds")
    async with AsyncExitStack() as stack:
        connection = await connect_to_daemon(config.data_dir, endpoint)
        if connection is None:
            await stack.enter_async_context(Gateway(config).opened())
            connection = await connect_to_daemon(config.data_dir, endpoint)
        if connection is None:
            raise Disconnected("the private socket could not be opened")
        async with connection:
            with trio.move_on_after(_SECONDS):
                await connection.send(request)
                answer = await connection.receive(Answer)
    if answer.error:
        raise SixgateError(answer.error)
    return msgspec.json.decode(answer.value, type=kind)
