"""The shell tool, as it is offered and checked at the start."""

import os
from functools import cached_property
from math import inf
from pathlib import Path
lazy import tempfile

from sixgate.gateway import ConfigError, Host, Tool, ToolOutput, Turn, tool
from sixgate.plugins.workspace.settings import ShellSettings
from sixgate.plugins.workspace.workspaces import Workspaces
lazy from sixgate.plugins.workspace.runner import Runner

LINKED = "/linked"


class Shell:
    """`host.shared(Shell)`. Raises `ConfigError` for a mount that is missing or would show too much."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._settings = host.section("shell", ShellSettings)
        self._bwrap = _find_bubblewrap() if self._settings.sandbox == "bubblewrap" else None
        config = host.config
        self._private = [path.resolve() for path in (config.data_dir, host.shared(Workspaces).root, *config.sources)]
        for index, mount in enumerate(self._settings.mounts):
            if problem := self._problem_with(mount.path.resolve()):
                raise ConfigError(problem, key=f"shell.mounts[{index}].path")

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._host, self._bwrap, self._private)

    def tools(self) -> list[Tool]:
        sandboxed = self._settings.sandbox != "none"
        if sandboxed and not self._bwrap:
            return []
        described = "Run a shell command in the workspace." + (" There is no network." if sandboxed else "")
        described += f" Any files of the user's linked accounts are under {LINKED}." if sandboxed else ""
        described += "".join(f" {mount.path.resolve()} is there too." for mount in self._settings.mounts)
        # The tool keeps its own time, so that a wait for a slot does not count.
        return [tool(self.shell, description=described, group="system", seconds=inf)]

    async def diagnose(self) -> list[str]:
        if self._settings.sandbox == "none":
            return []
        if not self._bwrap:
            return ["there is no sandbox, so the tool is off; install bubblewrap to have it"]
        with tempfile.TemporaryDirectory() as folder:
            output = await self._runner.run("true", Path(folder))
        return [f"the sandbox does not start ({' '.join(output.split())}); allow user namespaces"] if output else []

    async def shell(self, command: str, turn: Turn) -> ToolOutput:
        return await self._runner.call(command, turn)

    def _problem_with(self, mount: Path) -> str:
        if not mount.exists():
            return f"there is no {mount}"
        exposed = [path for path in self._private if path.is_relative_to(mount) or mount.is_relative_to(path)]
        return f"this would show {exposed[0]} to the shell; mount a narrower folder" if exposed else ""


def _find_bubblewrap() -> str | None:
    """`shutil.which` would keep half a megabyte of archive formats in every daemon's memory."""
    candidates = (Path(folder, "bwrap") for folder in os.get_exec_path())
    return next((str(path) for path in candidates if os.access(path, os.X_OK) and path.is_file()), None)
