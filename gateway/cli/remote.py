"""Running an `AdminCommand`: the command line is parsed here, and the work is done where the store is."""

import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from sixgate.gateway.app.admin import ENDPOINT, AdminLine, AdminRequest
from sixgate.gateway.cli.privileges import drop_root
from sixgate.gateway.extend.cli_commands import AdminCommand
from sixgate.gateway.extend.config import data_dir_of, load_config
from sixgate.gateway.net.control import ControlConnection, connect_to_daemon
from sixgate.gateway.values.errors import SixgateError
lazy from sixgate.gateway.app.gateway import Gateway

# Users' text must not reach a terminal as escape codes.
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(127, 160)), "�")


async def run_admin(command: AdminCommand, args: Namespace) -> int:
    """For a `CliCommand` that has work of its own to do first, such as reading a file."""
    async with admin_lines(command, args) as lines:
        async for line in lines:
            print(line.translate(_CONTROLS) if sys.stdout.isatty() else line, flush=command.needs_daemon)
    return 0


@asynccontextmanager
async def admin_lines(command: AdminCommand, args: Namespace) -> AsyncIterator[AsyncIterator[str]]:
    """Run a command, and give the lines that it yields. If it failed, leaving the block raises its error."""
    drop_root(args)
    line = AdminLine()

    async def lines(connection: ControlConnection) -> AsyncIterator[str]:
        nonlocal line
        while (line := await connection.receive(AdminLine)).text is not None:
            yield line.text

    async with _reached(args.config, command) as connection:
        await connection.send(AdminRequest(command.name, {k: v for k, v in vars(args).items() if k != "run"}))
        yield lines(connection)
    if line.error:
        raise SixgateError(line.error)


@asynccontextmanager
async def _reached(config: str | None, command: AdminCommand) -> AsyncIterator[ControlConnection]:
    """If no daemon is running, this process opens the store for the one command."""
    async with AsyncExitStack() as stack:
        connection = await connect_to_daemon(data_dir := data_dir_of(config), ENDPOINT)
        if connection is None and not command.needs_daemon:
            await stack.enter_async_context(Gateway(load_config(config, starter=True)).opened())
            connection = await connect_to_daemon(data_dir, ENDPOINT)
        if connection is None:
            raise SixgateError(f"no daemon is running on {data_dir}; start one with `sixgate run`")
        async with connection:
            yield connection
