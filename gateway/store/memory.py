"""The store without a file or a thread."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.sqlite import Committer, Connection
from sixgate.gateway.store.threaded import Write
from sixgate.gateway.values.errors import StoreError


class MemoryDatabase(Database):
    """The real operations on an SQLite in memory. Set `problem` to make it fail as a full disk does."""

    def __init__(self, copy_of: MemoryDatabase | None = None) -> None:
        super().__init__()
        # An `aio.Runtime` is made in the program's thread, and then used only in its own.
        self.sql = Connection(":memory:", isolation_level=None, check_same_thread=False)
        if copy_of:
            copy_of.sql.backup(self.sql)
        self._committer = Committer(self.sql)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        await self.run(self.migrate)
        yield

    async def run[T, *Args](self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        write = Write(operation, args, sync)
        if self.problem:
            write.error = StoreError(self.problem)
        else:
            self._committer.commit([write])
        await trio.lowlevel.cancel_shielded_checkpoint()
        if write.error:
            raise write.error
        result: T = write.result
        return result

    async def sync(self) -> None:
        """There is no disk, but other tasks run meanwhile as they would with one."""
        await self.run(lambda sql: None, sync=True)
