"""Parsing the command line, and turning errors into one line and an exit code."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial

import trio

from sixgate.gateway.cli import logs
from sixgate.gateway.cli.commands import COMMANDS
from sixgate.gateway.cli.remote import run_admin
from sixgate.gateway.errors import ConfigError, SixgateError, ungrouped
from sixgate.gateway.extend.parts import AdminCommand, CliCommand
from sixgate.gateway.extend.registry import Registry
from sixgate.gateway.secrets import redacted


def main(argv: Sequence[str] | None = None) -> int:
    logs.to_stderr()
    try:
        offered = [offer.value for offer in Registry().named("sixgate_cli").values()]
        args = _parser([*COMMANDS, *offered]).parse_args(argv)
        with ungrouped():
            code: int = trio.run(args.run, args)
        return code
    except SixgateError as error:
        print(f"sixgate: {redacted(str(error))}", file=sys.stderr)
        return os.EX_CONFIG if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        return 130


def _parser(commands: list[CliCommand | AdminCommand]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sixgate", description="LLM agents behind chat platforms, for many people at once."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (command for command in commands if command.summary):
        subparser = subparsers.add_parser(command.name, help=command.summary, description=command.summary)
        subparser.add_argument(
            "-c",
            "--config",
            metavar="FILE",
            help="TOML or YAML (default: $SIXGATE_CONFIG, or the user's config directory)",
        )
        subparser.set_defaults(run=partial(run_admin, command) if isinstance(command, AdminCommand) else command.run)
        if command.add_arguments:
            command.add_arguments(subparser)
    return parser
