"""Parsing the command line, and turning errors into one line and an exit code."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial

lazy import shtab
lazy import trio

from sixgate.gateway.cli.libraries import defer_unused_parts
lazy from sixgate.gateway.app.admin import RELOAD
lazy from sixgate.gateway.cli import logs
lazy from sixgate.gateway.cli.privileges import drop_root
lazy from sixgate.gateway.cli.remote import run_admin
lazy from sixgate.gateway.cli.run import run
lazy from sixgate.gateway.extend.cli_commands import AdminCommand, CliCommand
lazy from sixgate.gateway.extend.config import config_path, one_section
lazy from sixgate.gateway.extend.config_files import read_table
lazy from sixgate.gateway.extend.registry import PluginError, Registry
lazy from sixgate.gateway.values.errors import ConfigError, SixgateError, ungrouped
lazy from sixgate.gateway.values.secrets import redacted
lazy from sixgate.gateway.values.settings import PluginSettings


def main(argv: Sequence[str] | None = None) -> int:
    defer_unused_parts()  # This module's imports are lazy so that this comes first.
    logs.to_stderr()
    try:
        args = _parser_for(sys.argv[1:] if argv is None else argv).parse_args(argv)
        with ungrouped():
            code: int = trio.run(args.run, args)
        return code
    except SixgateError as error:
        print(f"sixgate: {redacted(str(error))}", file=sys.stderr)
        return os.EX_CONFIG if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # a pager has left; the flush at exit must not complain of it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def own_commands() -> list[CliCommand | AdminCommand]:
    """The subcommands that come from no plugin."""
    return [CliCommand("run", "run the daemon", run), RELOAD]


def _parser_for(argv: Sequence[str]) -> argparse.ArgumentParser:
    """The daemon would keep in memory whatever the plugins' commands import, so `run` goes without them."""
    if argv and argv[0] == "run":
        return _parser(own_commands(), width=78)  # argparse would load `shutil` to measure the terminal
    return _parser([*own_commands(), *(offer.value for offer in _registry(argv).named("sixgate_cli").values())])


def _registry(argv: Sequence[str]) -> Registry:
    """The config decides which plugins add commands. What is wrong with it is for the command to say."""
    early = argparse.ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    early.add_argument("-c", "--config")
    try:
        path = config_path(early.parse_known_args(argv)[0].config)
        return Registry(one_section("plugins", read_table(path), path.absolute().parent, os.environ))
    except (ConfigError, argparse.ArgumentError) as error:
        if isinstance(error, PluginError):
            raise
        return Registry(PluginSettings())


async def _run(command: CliCommand | AdminCommand, args: argparse.Namespace) -> int:
    if isinstance(command, AdminCommand):
        return await run_admin(command, args)
    if not command.keeps_root:
        drop_root(args)
    return await command.run(args)


async def _completion(parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
    print(shtab.complete(parser, args.shell))
    return 0


def _parser(commands: list[CliCommand | AdminCommand], width: int | None = None) -> argparse.ArgumentParser:
    formatter = partial(argparse.HelpFormatter, width=width)
    parser = argparse.ArgumentParser(
        formatter_class=formatter,
        prog="sixgate",
        description="Run an LLM assistant for many people, on chat platforms, over HTTP and in the terminal.",
        epilog="To begin, run `sixgate init` and then `sixgate run`. For a command's options, add --help after it.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    completion = subparsers.add_parser(
        "completion", help="print a completion script for a shell", formatter_class=formatter
    )
    completion.add_argument("shell", choices=["bash", "zsh", "tcsh"], help="the shell that the script is for")
    completion.set_defaults(run=partial(_completion, parser))
    listed = [command for command in commands if command.summary]
    for command in sorted(listed, key=lambda command: command.name):
        subparser = subparsers.add_parser(
            command.name, help=command.summary, description=command.summary, formatter_class=formatter
        )
        subparser.add_argument(
            "-c",
            "--config",
            metavar="FILE",
            help="the config file, in TOML or YAML (default: $SIXGATE_CONFIG, or ~/.config/sixgate/config.toml)",
        )
        subparser.set_defaults(run=partial(_run, command))
        if command.add_arguments:
            command.add_arguments(subparser)
    return parser
