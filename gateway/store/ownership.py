"""What each table and folder says of itself: whose data it holds, and for how long.

Erasure, retention, export, backup and the storage allowance all work from these declarations.
"""

import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol
lazy import hashlib

from msgspec import Struct

if TYPE_CHECKING:
    from sixgate.gateway.store.database import Sql

NOBODY = ""
"""As `Table.whose`: no row is about a person."""

_EACH_OWNER = "*"

Lifetime = Literal["history", "audit"] | int | None
"""`retention.history_days`, `retention.audit_days`, a number of seconds, or None for as long as it is needed."""


class Remover(Protocol):
    """Deletes the rows that meet an SQL condition, along with whatever depends on them."""

    def __call__(self, sql: Sql, condition: str, /, *values: object) -> object: ...


class Table(Struct, frozen=True):
    """Whom a table's rows belong to, and how long they live."""

    name: str
    whose: str
    """An SQL condition that picks one person's rows, with `?1` for the person, such as `sender = ?1`; or `NOBODY`."""
    key: tuple[str, ...] = ("id",)
    """The columns that tell rows apart, by which they are read and deleted a few at a time."""
    contents: tuple[str, ...] = ()
    """The columns that are the person's own data. They are exported, and count towards the storage allowance."""
    lives: Lifetime = None
    since: str = "at"
    """The column with the Unix time from which `lives` counts."""
    kept_because: str = ""
    """If set, the rows outlast an erasure, for this reason."""
    remove: Remover | None = None
    """Takes the place of a plain `DELETE`, while the plugin is in the config."""
    exported: Callable[[dict[str, Any]], dict[str, Any] | None] | None = None
    """For rows that can hold other people's words: given the `contents`, what an export shows, or None for nothing."""
    counted: str = "TRUE"
    """An SQL condition that picks, of a person's rows, those that count towards the storage allowance."""
    quotes: tuple[str, ...] = ()
    """The columns, of text or of JSON bytes, that copy messages. A quote in them is erased with its author."""


class Files(Struct, frozen=True):
    """Whom the files under a folder, or a single file, belong to, and how long they live."""

    name: str
    """What a backup or an export calls it."""
    root: Path
    whose: str = _EACH_OWNER
    """By default each person and group has a folder under `root`, which `of` gives. Or one person's id, or `NOBODY`."""
    lives: Lifetime = None
    """Counted from a file's last change."""
    authors: str = ""
    """A table that says who saved what in groups' folders, with the columns `owner`, `path` and `person`.

    Its `path` is a `path_digest`. Such a file is erased and exported with the person who saved it.
    """
    problem: Callable[[], Awaitable[str]] | None = None
    """Says why this daemon cannot reach the files now, or nothing if it can. An export is refused until it can."""

    def of(self, owner: str) -> Path | None:
        """The file or folder that is a person's or a group's own, if they can have one. It need not exist."""
        if self.whose == _EACH_OWNER:
            return self.root / folder_name(owner)
        return self.root if self.whose and self.whose == owner else None


def folder_name(owner: str) -> str:
    """The name of a person's or a group's folder. The hash keeps apart ids that differ only in case or punctuation."""
    return f"{re.sub(r'[^A-Za-z0-9]', '-', owner)[:60]}-{hashlib.sha256(owner.encode()).hexdigest()[:16]}"


def path_digest(path: str) -> str:
    """What stands in a table for a path, which can be too long for an index and need not be valid Unicode.

    The path is relative to its owner's folder, and a folder's ends in a slash.
    """
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
