"""The text of the systemd units, and of the file that declares the system unit's user."""

import json
import os
from pathlib import Path

import platformdirs

from sixgate.gateway import Config
from sixgate.gateway.operating import SYSTEM_USER

NAME = "sixgate.service"
SYSTEM_DATA = Path("/var/lib/sixgate")
_HOME = "/var/cache/sixgate"
SYSUSERS = f'u {SYSTEM_USER} - "Sixgate" {_HOME}\n'

_UNIT = """\
[Unit]
Description=Sixgate
{ordering}
[Service]
Type=notify
ExecStart={command} run {config_option}
ExecReload={command} reload {config_option}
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
_AFTER_NETWORK = "Wants=network-online.target\nAfter=network-online.target\n"
# The shell's sandbox has to make namespaces, bring up its own loopback over netlink, and mount a fresh /proc, which
# the kernel refuses once any of /proc is covered: hence no ProtectKernelTunables, ProtectKernelLogs, ProtectHostname
# or ProcSubset. It also calls openat2, which RestrictSUIDSGID blocks.
#
# DynamicUser implies RestrictSUIDSGID, and from systemd 257 mounts the cache noexec, where npx keeps its programs.
_HARDENING = f"""\
User={SYSTEM_USER}
StateDirectory=sixgate
StateDirectoryMode=0700
CacheDirectory=sixgate
CacheDirectoryMode=0700
Environment=HOME={_HOME}
CapabilityBoundingSet=
ProtectSystem=strict
ProtectHome=yes
ProtectProc=invisible
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelModules=yes
PrivateTmp=yes
PrivateDevices=yes
RemoveIPC=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=user mnt pid net ipc uts cgroup
SystemCallArchitectures=native
SystemCallFilter=@system-service @mount
SystemCallErrorNumber=EPERM
"""
_AFTER_GRACE_SECONDS = 30  # to flush replies and end children


def text(config: Config, command: Path, *, system: bool) -> str:
    secrets = sorted(file for file in (config.folder / "secrets").glob("*") if file.name.isidentifier())
    credentials = "".join(f"LoadCredential={file.name}:{str(file).replace('%', '%%')}\n" for file in secrets)
    return _UNIT.format(
        ordering=_AFTER_NETWORK if system else "",
        command=_argument(command),
        config_option=config_option(config.file),
        stop_seconds=int(min(config.gateway.grace_seconds, 86400)) + _AFTER_GRACE_SECONDS,
        own=credentials + _HARDENING if system else _user_environment(),
        target="multi-user.target" if system else "default.target",
    )


def config_option(file: Path | None) -> str:
    """How a unit's commands name this config."""
    return f"--config {_argument(file)}"


def _user_environment() -> str:
    """systemd does not read the shell's profile, so the service could start on an empty store, or miss MCP programs."""
    variables = {
        "XDG_DATA_HOME": platformdirs.user_data_dir(),
        "XDG_CACHE_HOME": platformdirs.user_cache_dir(),
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
    }
    return "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in variables.items())


def _argument(path: Path | None) -> str:
    """systemd expands variables only in a command line."""
    return _quoted(str(path).replace("$", "$$"))


def _quoted(text: str) -> str:
    return json.dumps(text.replace("%", "%%"), ensure_ascii=False)
