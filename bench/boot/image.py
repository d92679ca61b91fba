"""The machine's disk. The machine has no network, so all that it would download is put here first."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.boot.manual import INSTALL

CHECKOUT = Path(__file__).parents[2]
RELEASE = "be4f9fe"  # Its unit has a dynamic user.
TRIAL = Path("/srv/trial")
RELEASED_COMMAND = "/opt/released/bin/sixgate"
ADMIN = "admin"
ADMIN_ENVIRONMENT = {"HOME": f"/home/{ADMIN}", "PATH": f"/home/{ADMIN}/.local/bin:/usr/local/bin:/usr/bin:/usr/sbin"}

_SYSTEM = "systemd,systemd-sysv,libnss-systemd,dbus,udev,linux-image-cloud-amd64,sudo,ca-certificates,procps"
# These are left to apt, since debootstrap cannot resolve npm's dependencies.
_PROGRAMS = ("bubblewrap", "npm", "tzdata")
_MCP_SERVER = "@modelcontextprotocol/server-filesystem"
_LINK_TIME_ZONES = """\
import pathlib, zoneinfo
folder = pathlib.Path(zoneinfo.TZPATH[0])
if not folder.exists():
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.symlink_to("/usr/share/zoneinfo")
"""
_FILES = {
    "etc/hostname": "trial\n",
    "etc/hosts": "127.0.0.1 localhost trial\n",
    "etc/sudoers.d/trial": f"{ADMIN} ALL=(ALL) NOPASSWD: ALL\n",
    "etc/uv/uv.toml": f'offline = true\nno-index = true\nfind-links = ["{TRIAL}/wheels"]\n',
    "etc/systemd/journald.conf.d/trial.conf": "[Journal]\nForwardToConsole=yes\n",
    "etc/systemd/system/trial.service": f"""\
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
User=root
WorkingDirectory={TRIAL}/current
ExecStart=/opt/sixgate/tools/sixgate/bin/python -m bench.boot.guest ${{SCENARIO}}
StandardOutput=file:/dev/ttyS1
StandardError=file:/dev/console
""",
    "etc/systemd/system/multi-user.target.d/trial.conf": "[Unit]\nWants=trial.service\n",
}


def _run(*argv: object, cwd: Path | None = None) -> None:
    """What it prints goes to standard error, which leaves standard output to the results."""
    subprocess.run([str(word) for word in argv], cwd=cwd, stdout=sys.stderr, check=True)


class Image:
    """A Debian tree with uv, Python, this checkout and the last release in it, and the disk made of that tree."""

    def __init__(self, folder: Path, *, uv: Path, python: Path) -> None:
        self.folder = folder
        self.root = folder / "root"
        self.disk = folder / "disk.raw"
        self._trial = self.root / TRIAL.relative_to("/")
        self._uv = uv
        self._python = python

    def build(self, suite: str, mirror: str | None) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._is_missing("debian"):
            source = [mirror] if mirror else []
            _run("debootstrap", "--variant=minbase", f"--include={_SYSTEM}", suite, self.root, *source)
            self._mark_done("debian")
        self._copy_sources()
        for name, text in _FILES.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        for step in (self._add_programs, self._add_wheels, self._add_mcp_server, self._add_release):
            if self._is_missing(step.__name__):
                step()
                self._mark_done(step.__name__)
        self._install("current", INSTALL)
        self.disk.unlink(missing_ok=True)
        _run("mke2fs", "-q", "-t", "ext4", "-d", self.root, self.disk, "6G")

    def _is_missing(self, step: str) -> bool:
        return not (self.folder / f"{step}.done").exists()

    def _mark_done(self, step: str) -> None:
        (self.folder / f"{step}.done").touch()

    def _copy_sources(self) -> None:
        """The checkout is taken as it stands, with the changes that are not committed."""
        current = self._trial / "current"
        shutil.rmtree(current, ignore_errors=True)
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
            if name and (CHECKOUT / name).exists():
                (current / name).parent.mkdir(parents=True, exist_ok=True)
                (CHECKOUT / name).copy(current / name, follow_symlinks=False)
        _run("git", "archive", f"--output={self.folder}/released.tar", RELEASE, cwd=CHECKOUT)
        (self._trial / "released").mkdir(exist_ok=True)
        _run("tar", "-xf", self.folder / "released.tar", "-C", self._trial / "released")

    def _add_programs(self) -> None:
        """uv goes where its installer puts it, which is not on sudo's PATH."""
        _run("chroot", self.root, "apt-get", "update")
        _run("chroot", self.root, "apt-get", "install", "--yes", "--no-install-recommends", *_PROGRAMS)
        _run("chroot", self.root, "useradd", "--create-home", ADMIN)
        _run("install", "-D", self._uv, self.root / f"home/{ADMIN}/.local/bin/uv")
        shutil.copytree(self._python, self.root / "usr/local", symlinks=True, dirs_exist_ok=True)
        # A Python that has been moved may look for time zones where it was built to.
        _run("chroot", self.root, "python3.15", "-c", _LINK_TIME_ZONES)
        _run("chroot", self.root, "sh", "-c", "python3.15 -m compileall -qq /usr/local/lib/python3.15 || true")

    def _add_release(self) -> None:
        self._install(
            "released", INSTALL.replace("/opt/sixgate", "/opt/released").replace("/usr/local", "/opt/released")
        )

    def _install(self, checkout: str, command: str) -> None:
        """This is done before the boot, since compiling takes an emulated machine many minutes."""
        environment = [f"{name}={value}" for name, value in ADMIN_ENVIRONMENT.items()]
        shell = ["env", "-i", *environment, "sh", "-ec", f"cd {TRIAL / checkout}; {command}"]
        # uv looks in /proc for its own program. The mount ends with the namespace.
        proc = ["unshare", "--pid", "--fork", f"--mount-proc={self.root}/proc"]
        _run(*proc, "chroot", f"--userspec={ADMIN}:{ADMIN}", self.root, *shell)

    def _add_wheels(self) -> None:
        pip = [self._uv, "tool", "run", "--python", self._python / "bin/python3.15", "pip"]
        _run(*pip, "download", "--quiet", "--dest", self._trial / "wheels", f"{CHECKOUT}[mcp]", "hatchling")

    def _add_mcp_server(self) -> None:
        """A tarball that npx unpacks into the service's cache and runs from there.

        The server is bundled into one file, since unpacking its thousands would outlast the wait for a connection.
        """
        version = json.loads((CHECKOUT / "tests/node/package.json").read_text())["dependencies"][_MCP_SERVER]
        package = {"name": "files", "version": "1.0.0", "bin": "files.mjs", "files": ["files.mjs"]}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "package.json").write_text(json.dumps(package))
            packages = [f"{_MCP_SERVER}@{version}", "esbuild"]
            _run("npm", "install", "--silent", "--ignore-scripts", "--no-save", *packages, cwd=folder)
            options = ["--bundle", "--platform=node", "--format=esm", "--outfile=files.mjs"]
            _run("npx", "esbuild", f"node_modules/{_MCP_SERVER}/dist/index.js", *options, cwd=folder)
            _run("npm", "pack", "--silent", "--pack-destination", self._trial, cwd=folder)
