"""A list of erasures beside the store, so that going back to an older copy of the store brings nobody back."""

import hashlib
import logging
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

from sixgate.gateway.store import erasures, people
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)

_RECORDED = "SELECT at, sender, subject FROM audit WHERE action = 'forgot'"


class Erasure(NamedTuple):
    """When a person was erased, and by whom."""

    at: int
    by: str
    person: str


class ErasureList:
    """A file in the data directory with a line of JSON for each erasure in one store.

    It is named after the store's signing key, which copies of that store share, so it never applies to another store.
    """

    def __init__(self, data_dir: Path, signing_key: bytes) -> None:
        self.file = data_dir / f"erasures-{hashlib.sha256(signing_key).hexdigest()[:12]}.jsonl"

    def read(self) -> set[Erasure]:
        """Every erasure on the list, which is empty if there is no file."""
        try:
            lines = self.file.read_bytes().splitlines() if self.file.exists() else []
        except OSError as error:
            raise SixgateError(f"cannot read the list of erasures, {self.file}: {error.strerror}") from None
        listed = set()
        for line in lines:
            with suppress(msgspec.DecodeError):  # a crash cut it short, and it is written again from the store
                listed.add(msgspec.json.decode(line, type=Erasure))
        return listed

    def add(self, erased: Collection[Erasure]) -> None:
        """Make the file if need be, and append these. A failure is only logged, since the next start tries again."""
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)
            if erased:
                with self.file.open("ab") as file:
                    # The line break comes first, to end a line that was cut short.
                    file.writelines(b"\n" + msgspec.json.encode(each) for each in sorted(erased))
                    file.flush()
                    os.fsync(file)
        except OSError as error:
            log.warning("%s cannot be written, so a restore may not know of recent erasures: %s", self.file, error)


async def reconcile(store: Database, data_dir: Path) -> None:
    """Give the list and the store each the erasures that only the other has. The daemon then carries out the latter."""
    erasure_list = ErasureList(data_dir, await store.run(people.signing_key))
    listed = erasure_list.read()
    recorded = await store.run(_recorded)
    erasure_list.add(recorded - listed)
    if missing := listed - recorded:
        log.warning("the store is older than %d erasures, which are made again", len(missing))
        await store.run(_begin_again, missing, sync=True)


async def add_to_list(store: Database, data_dir: Path, person: str) -> None:
    """Copy to the list the erasure of a person that has just begun."""
    erasure_list = ErasureList(data_dir, await store.run(people.signing_key))
    await trio.to_thread.run_sync(erasure_list.add, await store.run(_recorded_of, person))


def _recorded(sql: Sql) -> set[Erasure]:
    return {Erasure(*row) for row in sql.execute(_RECORDED).fetchall()}


def _recorded_of(sql: Sql, person: str) -> set[Erasure]:
    return {Erasure(*row) for row in sql.execute(f"{_RECORDED} AND subject = ?", (person,)).fetchall()}


def _begin_again(sql: Sql, missing: set[Erasure]) -> None:
    for erasure in sorted(missing):
        erasures.begin(sql, AuditEntry(erasure.at, erasure.by, "", "forgot", erasure.person))
