"""`sixgate service install`."""

import argparse
import os
import pwd
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import platformdirs
import trio

from sixgate.gateway import Config, ConfigError, Gateway, SixgateError, load_config
from sixgate.gateway.operating import SYSTEM_USER
from sixgate.plugins.setup import unit

_SYSTEM_UNITS = Path("/etc/systemd/system")
_SYSUSERS_FILE = Path("/etc/sysusers.d/sixgate.conf")
_HIDDEN_FOLDERS = ("/home", "/root", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp
_DYNAMIC_UIDS = range(61184, 65520)
_DYNAMIC_FOLDERS = (Path("/var/lib/private/sixgate"), Path("/var/cache/private/sixgate"))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["install"], help="write the unit file, so that systemd can run the daemon")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument(
        "--system", action="store_true", default=os.geteuid() == 0, help="install a system unit (the default for root)"
    )
    scope.add_argument(
        "--user",
        dest="system",
        action="store_false",
        default=argparse.SUPPRESS,
        help="install a unit for this user (the default for others)",
    )
    parser.add_argument("--print", action="store_true", help="print the unit, and install nothing")


async def run(args: Namespace) -> int:
    config = load_config(args.config)
    command = Path(sys.argv[0]).absolute()
    Gateway(config)
    text = unit.text(config, command, system=args.system)
    if args.print:
        print(text, end="")
        return 0
    _check_secrets_are_in_files(config)
    if args.system:
        _check_paths(config, command)
        await _create_user()
        await _take_over_dynamic_folders()
    folder = _SYSTEM_UNITS if args.system else platformdirs.user_config_path("systemd") / "user"
    file = folder / unit.NAME
    _write(file, text)
    systemctl = "systemctl" if args.system else "systemctl --user"
    print(f"Wrote {file}. Start it with:\n\n  {systemctl} daemon-reload\n  {systemctl} enable --now sixgate")
    if not args.system:
        print("  loginctl enable-linger    # to keep it running after you log out")
    return 0


def _check_secrets_are_in_files(config: Config) -> None:
    try:
        load_config(config.file, environ={})
    except ConfigError as error:
        fix = f"a service lacks this shell's variables, so put each in a file of its name in {config.folder}/secrets"
        raise ConfigError(f"{error.problem.partition(';')[0]}; {fix}", key=error.key, source=error.source) from None


def _check_paths(config: Config, command: Path) -> None:
    needed = (command, Path(sys.base_prefix), config.folder)
    for path in (*needed, *(path.resolve() for path in needed)):
        if any(path.is_relative_to(hidden) for hidden in _HIDDEN_FOLDERS):
            fix = "keep Sixgate and its Python in /opt and the config in /etc/sixgate (see docs/operations.md)"
            raise SixgateError(f"a system service cannot see {path}; {fix}, or pass --user")
    if config.data_dir != unit.SYSTEM_DATA:
        raise ConfigError(
            f'a system service can write only to its own folder; set it to "{unit.SYSTEM_DATA}"', key="gateway.data_dir"
        )


async def _create_user() -> None:
    # A running unit's dynamic user has the same name, so systemd-sysusers would see no need to make one.
    if _user_is_dynamic():
        raise SixgateError("the service is running as a dynamic user; stop it first, with `systemctl stop sixgate`")
    _write(_SYSUSERS_FILE, unit.SYSUSERS)
    await _run_program(["systemd-sysusers", str(_SYSUSERS_FILE)], purpose=f"create the user {SYSTEM_USER}")


async def _take_over_dynamic_folders() -> None:
    """Give the static user what a unit with `DynamicUser` left. systemd moves it at the next start.

    From version 257, systemd keeps these folders under `nobody` and does not change their owner when it moves them.
    """
    for folder in filter(os.path.isdir, _DYNAMIC_FOLDERS):
        argv = ["chown", "--recursive", "--no-dereference", f"{SYSTEM_USER}:", str(folder)]
        await _run_program(argv, purpose=f"give {folder} to the user {SYSTEM_USER}")


async def _run_program(argv: list[str], *, purpose: str) -> None:
    try:
        result = await trio.run_process(argv, capture_stderr=True, check=False)
    except OSError as error:
        raise SixgateError(f"cannot run {argv[0]}: {error.strerror}") from None
    if result.returncode:
        raise SixgateError(f"cannot {purpose}: {result.stderr.decode(errors='replace').strip()}")


def _user_is_dynamic() -> bool:
    try:
        return pwd.getpwnam(SYSTEM_USER).pw_uid in _DYNAMIC_UIDS
    except KeyError:
        return False


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    except OSError as error:
        raise SixgateError(f"cannot write {file}: {error.strerror}") from None
