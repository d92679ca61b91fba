"""A list of erasures beside the store, so that going back to an older copy of the store brings nobody back."""

import hashlib
import logging
import os
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio

from sixgate.gateway.access.links import Links
from sixgate.gateway.store import audit, erasures, people
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)

_RECORDED = "SELECT at, sender, subject FROM audit WHERE action = 'forgot'"
_BEGUN_AT_ONCE = 50
_CAME_BACK = (
    "the store has no record that %s was erased, and they have written since, so nothing is erased now; "
    "if it holds data of theirs from before, `sixgate forget %s` erases the old and the new"
)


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
            content = self.file.read_bytes() if self.file.exists() else b""
        except OSError as error:
            raise SixgateError(f"cannot read the list of erasures, {self.file}: {error.strerror}") from None
        listed = set()
        for number, line in enumerate(content.splitlines(), start=1):
            entry = line.removeprefix(BOM_UTF8).strip()  # on any line, since several daemons' lists can be joined
            if not entry:
                continue
            try:
                listed.add(msgspec.json.decode(entry, type=Erasure))
            except msgspec.DecodeError, UnicodeDecodeError:
                # If a crash cut it short, it is written again from the store.
                log.warning("line %d of %s cannot be read and is passed over; mend or delete it", number, self.file)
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


async def reconcile(store: Database, data_dir: Path, links: Links) -> None:
    """Give the list and the store each the erasures that only the other has.

    The latter are only begun, so call this just before the service that finishes them starts.
    """
    erasure_list = ErasureList(data_dir, await store.run(people.signing_key))
    listed = await trio.to_thread.run_sync(erasure_list.read)
    recorded = await store.run(_recorded)
    await trio.to_thread.run_sync(erasure_list.add, recorded - listed)
    # Newest first, since a person's last erasure does the work of their earlier ones.
    for batch in batched(sorted(listed - recorded, reverse=True), _BEGUN_AT_ONCE, strict=False):
        accounts = {erasure.person: links.accounts(erasure.person) for erasure in batch}
        for person, is_begun in await store.run(_begin_again, batch, accounts, sync=True):
            if is_begun:
                log.warning("the store is from before the erasure of %s, which is made again", person)
            else:
                log.warning(_CAME_BACK, person, person)


async def add_to_list(store: Database, data_dir: Path, person: str) -> None:
    """Copy to the list the erasure of a person that has just begun."""
    erasure_list = ErasureList(data_dir, await store.run(people.signing_key))
    await trio.to_thread.run_sync(erasure_list.add, await store.run(_last_recorded, person))


def _recorded(sql: Sql) -> set[Erasure]:
    return {Erasure(*row) for row in sql.execute(_RECORDED).fetchall()}


def _last_recorded(sql: Sql, person: str) -> set[Erasure]:
    rows = sql.execute(f"{_RECORDED} AND subject = ? ORDER BY at DESC LIMIT 1", (person,))
    return {Erasure(*row) for row in rows.fetchall()}


def _begin_again(sql: Sql, missing: Sequence[Erasure], accounts: Mapping[str, Sequence[str]]) -> list[tuple[str, bool]]:
    """Returns each person who had no such erasure yet, and whether it was begun."""
    sql.lock("erasures")  # another daemon may have the same list
    outcomes = []
    for at, by, person in missing:
        if erasures.erased_since(sql, person, at):
            continue
        came_back = any(_has_written_after(sql, account, at) for account in accounts[person])
        if came_back:
            # The entry settles it for good, even when what they wrote since has expired.
            audit.add(sql, AuditEntry(at, by, "", "forgot", person, "not made again here: they had written since"))
        else:
            erasures.begin(sql, AuditEntry(at, by, "", "forgot", person))
        outcomes.append((person, not came_back))
    return outcomes


def _has_written_after(sql: Sql, account: str, at: int) -> bool:
    rows = sql.execute(
        """SELECT 1 FROM sessions WHERE owner = ?1 AND active_at > ?2
        UNION ALL SELECT 1 FROM exchanges
            WHERE session IN (SELECT session FROM speakers WHERE sender = ?1) AND sender = ?1 AND at > ?2
        UNION ALL SELECT 1 FROM inbox WHERE sender = ?1 AND at > ?2
        UNION ALL SELECT 1 FROM thoughts WHERE author = ?1 AND at > ?2
        LIMIT 1""",
        (account, at),
    )
    return bool(rows.fetchall())
