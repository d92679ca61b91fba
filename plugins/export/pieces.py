"""Reading all of one person's data, by what the tables and folders declare."""

import os
import re
import stat
from collections.abc import AsyncGenerator, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import trio
from msgspec import Struct

from sixgate.gateway import Database, Files, Host, Refused, Sql, Table
from sixgate.gateway.storage import group_files
from sixgate.gateway.text import valid_unicode

_PIECE_BYTES = 2**16
_PAGE = 50
_STORED_NAME = re.compile(rb'(?<="file":")stored/[0-9a-f]+(?=")')
_SIGNATURES = {".png": rb"\x89PNG", ".jpg": rb"\xff\xd8\xff", ".gif": rb"GIF8[79]a", ".webp": rb"RIFF.{4}WEBP"}


class Piece(Struct, frozen=True):
    """Some of a file's bytes. The pieces of one file follow each other."""

    name: str
    data: bytes
    file_size: int = 0
    """Of the whole file, if that is known."""


async def unreachable(host: Host) -> str:
    """For the operator: why an export would lack people's files now. Empty if it would not."""
    return " ".join(filter(None, [await files.problem() for files in host.store.files.values() if files.problem]))


async def pieces(host: Host, person: str) -> AsyncGenerator[Piece]:
    """All of a person's data. That of each linked account is in a folder of its own, under `linked/`.

    Raises `Refused` if some of it is `unreachable`.
    """
    if problem := await unreachable(host):
        raise Refused(problem)
    for account in host.people.accounts(person):
        folder = "" if account == person else f"linked/{quote(account.replace(':', '-', 1), safe='')}/"
        async with aclosing(_account_pieces(host, account)) as found:
            async for piece in found:
                yield Piece(folder + piece.name, piece.data, piece.file_size)


async def _account_pieces(host: Host, person: str) -> AsyncGenerator[Piece]:
    """A file of JSON lines for each table that holds something of the account's, and then its own files."""
    store, files = host.store, host.sessions.files
    stored = await files.owned_by(person)
    names = {}
    for file in stored:
        async with aclosing(files.parts(file)) as parts:
            beginning = await anext(parts, b"")
        names[f"stored/{file.id}"] = f"stored/{file.id}{_extension(beginning)}"
    declared = await store.declared()
    for table in declared.tables:
        if table.name == "file_parts":  # written as whole files, below
            continue
        async with aclosing(_records(store, table, person)) as rows:
            async for row in rows:
                line = await trio.to_thread.run_sync(_line, table, row, names)
                for start in range(0, len(line), _PIECE_BYTES):
                    yield Piece(f"{table.name}.jsonl", line[start : start + _PIECE_BYTES])
    for file in stored:
        async with aclosing(files.parts(file)) as parts:
            async for part in parts:
                for start in range(0, len(part), _PIECE_BYTES):
                    yield Piece(names[f"stored/{file.id}"], part[start : start + _PIECE_BYTES], file.size)
    for folder in await _folders(store, declared.files, person):
        with closing(folder) as found:
            while piece := await trio.to_thread.run_sync(lambda: next(found, None)):
                yield piece


async def _records(store: Database, table: Table, person: str) -> AsyncGenerator[dict[str, Any]]:
    """A person's rows in one table, each as its `contents` by column, read a page at a time."""
    if not (table.whose and table.contents):
        return
    width = len(table.key)
    after: Sequence[object] = ()
    while rows := await store.run(_page, table, person, after):
        after = rows[-1][:width]
        for row in rows:
            yield dict(zip(table.contents, row[width:], strict=True))


def _page(sql: Sql, table: Table, person: str, after: Sequence[object]) -> list[Any]:
    key = ", ".join(table.key)
    places = ", ".join(f"?{number}" for number in range(2, len(after) + 2))
    later = f"AND ({key}) > ({places})" if after else ""
    return sql.execute(
        f"""SELECT {key}, {", ".join(table.contents)} FROM {table.name}
        WHERE ({table.whose}) {later} ORDER BY {", ".join(map(str, range(1, len(table.key) + 1)))} LIMIT {_PAGE}""",
        (person, *after),
    ).fetchall()


async def _folders(store: Database, declared: Sequence[Files], person: str) -> list[Generator[Piece]]:
    """The person's own folders, and what they saved in groups' folders."""
    folders = [_pieces_under(path, files.name) for files in declared if (path := files.of(person))]
    for files in declared:
        for root, digests in (await store.run(group_files.saved_by, files, person)).items():
            paths = await trio.to_thread.run_sync(group_files.paths, root, digests)
            folders.append(_pieces_under(root, f"groups/{root.name}", only=paths))
    return folders


def _extension(data: bytes) -> str:
    """The store keeps no names, so a picture's kind is read from its first bytes."""
    return next((extension for extension, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), "")


def _line(table: Table, row: dict[str, Any], names: Mapping[str, str]) -> bytes:
    """Stored JSON is written as JSON, and other bytes as base64. Stored files go by their `names` in the archive."""
    for column, value in row.items():
        if isinstance(value, bytes):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                row[column] = msgspec.json.decode(value)
    shown = table.exported(row) if table.exported else row
    if shown is None:
        return b""
    line = msgspec.json.encode(shown) + b"\n"
    return _STORED_NAME.sub(lambda found: names.get(found[0].decode(), "").encode() or found[0], line)


def _pieces_under(path: Path, name: str, only: Collection[str] | None = None) -> Generator[Piece]:
    """No link is followed, even one made during the walk: a shell command could point it at anyone's files."""
    if not path.is_dir(follow_symlinks=False):
        yield from _pieces_of(str(path), None, name)
        return
    for folder, _, files, descriptor in os.fwalk(path):
        for file in sorted(files):
            relative = str(Path(folder, file).relative_to(path))
            if only is None or relative in only:
                yield from _pieces_of(file, descriptor, valid_unicode(f"{name}/{relative}"))


def _pieces_of(file: str, folder: int | None, name: str) -> Iterator[Piece]:
    try:
        if not stat.S_ISREG(os.stat(file, dir_fd=folder, follow_symlinks=False).st_mode):
            return
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except FileNotFoundError:
        return
    except OSError as error:
        yield Piece(f"{name}.unreadable.txt", f"This file could not be read: {error.strerror}.\n".encode())
        return
    with os.fdopen(descriptor, "rb") as opened:
        yield Piece(name, opened.read(_PIECE_BYTES), os.fstat(descriptor).st_size)
        while data := opened.read(_PIECE_BYTES):
            yield Piece(name, data)
