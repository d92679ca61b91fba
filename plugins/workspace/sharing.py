"""Making sure that all daemons on a store see the same workspaces.

The first daemon to use its folder leaves an empty file there, whose random name goes into the store. A daemon that
cannot see that file has another folder, whatever its path is.
"""

import logging
import secrets
import socket

import trio
from msgspec import structs

from sixgate.gateway import NOBODY, Host, SixgateError, Sql, Table, ToolError, notice
from sixgate.plugins.workspace.workspaces import Workspaces

log = logging.getLogger(__name__)

_MIGRATIONS = [["CREATE TABLE workspaces_marker (id INTEGER PRIMARY KEY, name TEXT NOT NULL)"]]
_LOOK_SECONDS = 60


class SharedFolder:
    """Keeps a daemon from working in a folder that the others do not see. On a store of its own it checks nothing."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._root = trio.Path(host.shared(Workspaces).root)
        self._marker = ""
        host.store.declare("workspaces", _MIGRATIONS, [Table("workspaces_marker", NOBODY)])
        if host.store.shared:
            host.store.declare_files(structs.replace(host.shared(Workspaces).files, problem=self._problem))

    async def require(self) -> None:
        """Call it before using the folder. Raises `ToolError` if it is not the store's."""
        if not self._host.store.shared:
            return
        if not await self._known_marker():
            await self._claim()
        if problem := await self._problem():
            log.error("%s", problem)
            raise ToolError(notice("Files are unavailable until the bot's owner fixes its storage."))

    async def forget(self, person: str) -> None:
        """Fail an erasure that cannot reach the person's files, so that it is not reported as complete."""
        if problem := await self._problem():
            raise SixgateError(problem)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Tell the owners, once a day, while this daemon has the wrong folder."""
        task_status.started()
        while True:
            await trio.sleep(_LOOK_SECONDS)
            if problem := await self._problem():
                day = self._host.now() // 86400
                await self._host.post.tell_owners(problem, once=f"workspaces {socket.gethostname()} {day}")

    async def _problem(self) -> str:
        marker = await self._known_marker()
        if not marker or await (self._root / marker).exists():
            return ""
        machine = socket.gethostname()
        marker_file = self._root / marker
        return notice(
            t"On `{machine}`, `{self._root}` is not the folder that holds people's files, so that daemon "
            t"cannot use, export or erase them. Set `workspace.folder` to one folder that all daemons share, and move "
            t"the files there, hidden ones too. If the old folder is gone, create the empty file `{marker_file}`."
        )

    async def _known_marker(self) -> str:
        """Empty until some daemon has used its folder."""
        if not self._marker:
            self._marker = await self._host.store.persist(_stored_marker)
        return self._marker

    async def _claim(self) -> None:
        """The file is made first, so that the store never names one that is not there yet."""
        file = self._root / f".sixgate-{secrets.token_hex(8)}"
        await self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        await file.touch(mode=0o600)
        await self._host.store.persist(_offer_marker, file.name)
        if await self._known_marker() != file.name:
            await file.unlink()


def _stored_marker(sql: Sql) -> str:
    row = sql.execute("SELECT name FROM workspaces_marker").fetchone()
    return row[0] if row else ""


def _offer_marker(sql: Sql, name: str) -> None:
    sql.execute("INSERT INTO workspaces_marker (id, name) VALUES (1, ?) ON CONFLICT DO NOTHING", (name,))
