"""`sixgate service install`."""

import argparse
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import platformdirs

from sixgate.gateway import Config, ConfigError, Gateway, SixgateError, load_config

_UNIT = """\
[Unit]
Description=Sixgate
{ordering}
[Service]
Type=notify
ExecStart={command} run --config {config}
ExecReload={command} reload --config {config}
Restart=on-failure
RestartSec=5
RestartPreventExitStatus=78
WatchdogSec=120
TimeoutStartSec=1800
TimeoutStopSec={stop_seconds}
KillMode=mixed
LimitNOFILE=65536
UMask=0077
NoNewPrivileges=yes
{own}
[Install]
WantedBy={target}
"""
# The shell's sandbox has to make namespaces, bring up its own loopback over netlink, and mount a fresh /proc, which
# the kernel refuses once any of /proc is covered: hence no ProtectKernelTunables, ProtectKernelLogs, ProtectHostname
# or ProcSubset.
_HARDENING = """\
DynamicUser=yes
StateDirectory=sixgate
StateDirectoryMode=0700
CacheDirectory=sixgate
Environment=HOME=/var/cache/sixgate
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=yes
ProtectProc=invisible
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelModules=yes
PrivateTmp=yes
PrivateDevices=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=user mnt pid net ipc uts cgroup
SystemCallArchitectures=native
SystemCallFilter=@system-service @mount
SystemCallErrorNumber=EPERM
"""
_AFTER_GRACE_SECONDS = 30  # to flush replies and end children
_SYSTEM_DATA = Path("/var/lib/sixgate")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["install"])
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--system", action="store_true", default=os.geteuid() == 0, help="the default for root")
    scope.add_argument("--user", dest="system", action="store_false", default=argparse.SUPPRESS)
    parser.add_argument("--print", action="store_true", help="print the unit, and install nothing")


async def run(args: Namespace) -> int:
    config, command = load_config(args.config), Path(sys.argv[0]).absolute()
    Gateway(config)
    text = unit(config, command, system=args.system)
    if args.print:
        print(text, end="")
        return 0
    _check_it_can_start(config, command, system=args.system)
    file = (
        Path("/etc/systemd/system") if args.system else platformdirs.user_config_path("systemd") / "user"
    ) / "sixgate.service"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    except OSError as error:
        raise SixgateError(f"cannot write {file}: {error.strerror}") from None
    systemctl = "systemctl" if args.system else "systemctl --user"
    print(f"Wrote {file}. Start it with:\n\n  {systemctl} daemon-reload\n  {systemctl} enable --now sixgate")
    if not args.system:
        print("  loginctl enable-linger    # to keep it running after you log out")
    return 0


def unit(config: Config, command: Path, *, system: bool) -> str:
    secrets = sorted(file for file in (config.folder / "secrets").glob("*") if file.name.isidentifier())
    credentials = "".join(f"LoadCredential={file.name}:{str(file).replace('%', '%%')}\n" for file in secrets)
    return _UNIT.format(
        ordering="Wants=network-online.target\nAfter=network-online.target\n" * system,
        command=_quoted(command),
        config=_quoted(config.file),
        stop_seconds=int(min(config.gateway.grace_seconds, 86400)) + _AFTER_GRACE_SECONDS,
        own=credentials + _HARDENING if system else "",
        target="multi-user.target" if system else "default.target",
    )


def _check_it_can_start(config: Config, command: Path, *, system: bool) -> None:
    try:
        load_config(config.file, environ={})
    except ConfigError as error:
        fix = f"a service lacks this shell's variables, so put each in a file of its name in {config.folder}/secrets"
        raise ConfigError(f"{error.problem.partition(';')[0]}; {fix}", key=error.key, source=error.source) from None
    hidden = [
        p
        for p in (command.resolve(), Path(sys.executable).resolve(), config.folder)
        if p.parts[1:2] in (("home",), ("root",), ("tmp",))
    ]
    if system and hidden:
        fix = "install with `pipx install --global` and keep the config in /etc/sixgate, or pass --user"
        raise SixgateError(f"a system service cannot see {hidden[0]}; {fix}")
    if system and config.data_dir != _SYSTEM_DATA:
        raise ConfigError(
            f'a system service can write only to its own folder; set it to "{_SYSTEM_DATA}"', key="gateway.data_dir"
        )


def _quoted(path: object) -> str:
    return json.dumps(str(path).replace("%", "%%").replace("$", "$$"), ensure_ascii=False)
