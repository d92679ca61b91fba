"""`sixgate backup`, `restore` and `store copy`."""

import argparse
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import tarfile

from sixgate.gateway import CliCommand, Config, ConfigError, Gateway, SixgateError, load_config
from sixgate.gateway.operating import STORE_FILE, SqliteDatabase, drop_root, store_lock
from sixgate.plugins.backup.answered import carry_over_answered, mark_backup
from sixgate.plugins.backup.erased import carry_over_erasures
from sixgate.plugins.backup.transfer import transfer
lazy from sixgate.plugins.backup.unpacking import unpack


async def backup(args: argparse.Namespace) -> int:
    config = load_config(args.config, starter=True)
    data_dir = _sqlite_dir(config)
    roots = _declared_roots(config)
    if not (data_dir / STORE_FILE).exists():
        raise SixgateError(f"there is no store in {data_dir}")
    with _explained("make the backup"), tempfile.TemporaryDirectory(dir=args.file.absolute().parent) as scratch:
        # One read transaction, which the daemon's writes do not wait for. Root may do this, since SQLite gives the
        # log files that it makes to the store's owner.
        with closing(sqlite3.connect(data_dir / STORE_FILE)) as store:
            mark_backup(store)
            store.execute("VACUUM INTO ?", (f"{scratch}/{STORE_FILE}",))
        with tarfile.open(draft := Path(scratch, "draft"), "w:gz", compresslevel=1) as archive:
            archive.add(Path(scratch, STORE_FILE), STORE_FILE)
            present = {name: root for name, root in roots.items() if root.exists()}
            for name, root in present.items():
                archive.add(root, name, filter=lambda entry: None if entry.isdev() else entry)
        draft.chmod(0o600)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(args.file)
    print(f"Wrote {args.file}, with the store and {', '.join(map(str, present.values())) or 'no files'}.")
    return 0


async def restore(args: argparse.Namespace) -> int:
    config = load_config(args.config, starter=True)
    data_dir = _sqlite_dir(config)
    roots = _declared_roots(config)
    with _explained("restore"), tarfile.open(args.file) as archive:
        drop_root(args)  # Not sooner, since only root can read a backup that root made.
        with store_lock(data_dir), tempfile.TemporaryDirectory(dir=data_dir) as scratch:
            unpack(archive, Path(scratch))
            _check_backup(Path(scratch, STORE_FILE), args.file)
            erased = carry_over_erasures(data_dir / STORE_FILE, Path(scratch, STORE_FILE))
            carry_over_answered(data_dir / STORE_FILE, Path(scratch, STORE_FILE))
            _swap_in(Path(scratch), data_dir, roots)
    print(f"Restored {args.file}. {erased}".rstrip())
    return 0


def _check_backup(store_file: Path, backup_file: Path) -> None:
    if not store_file.is_file():
        raise SixgateError(f"{backup_file} is not a backup of Sixgate's")
    with closing(sqlite3.connect(store_file)) as store:
        if (verdict := store.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise SixgateError(f"the store in {backup_file} is damaged: {verdict}")


def _declared_roots(config: Config) -> dict[str, Path]:
    """Where this config keeps each declared folder or file, by its name in a backup."""
    roots = {name: files.root.resolve() for name, files in Gateway(config).host.store.files.items()}
    for name, root in roots.items():
        if config.data_dir.resolve().is_relative_to(root):
            raise SixgateError(f"the folder for {name}, {root}, holds the data directory; give it one of its own")
    return roots


def _swap_in(unpacked: Path, data_dir: Path, roots: dict[str, Path]) -> None:
    (unpacked / STORE_FILE).chmod(0o600)
    targets = {path.name: data_dir / path.name for path in (*unpacked.iterdir(), *data_dir.glob(f"{STORE_FILE}*"))}
    for name in targets.keys() - roots.keys():
        if not name.startswith(STORE_FILE):
            print(f"Nothing in this config uses the backup's {name}, which goes to {targets[name]}.")
    targets |= roots
    for name, root in roots.items():  # before anything moves, so that a folder which is closed to us changes nothing
        folder = root if (unpacked / name).is_dir() or root.is_dir() else root.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    present = {name: path for name, path in targets.items() if path.is_file() or any(path.glob("*"))}
    if present:
        aside = Path(tempfile.mkdtemp(prefix="replaced-", dir=data_dir))
        print(f"What was there is now in {aside}, where no erasure reaches; delete it when you are sure.")
        for name, path in present.items():
            _move(path, aside / name)
    for path in list(unpacked.iterdir()):
        _move(path, targets[path.name])


def _move(source: Path, target: Path) -> None:
    """Of a folder only the contents move, since it may be a mount point or lie where we cannot write."""
    if not source.is_dir():
        shutil.move(source, target)
        return
    target.mkdir(mode=0o700, exist_ok=True)
    for path in list(source.iterdir()):
        shutil.move(path, target / path.name)


async def copy_store(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if config.store.url is None:
        raise ConfigError("missing; name the PostgreSQL database to copy to", key="store.url", source=str(config.file))
    source = args.source or config.data_dir
    if not (source / STORE_FILE).exists():
        raise SixgateError(f"there is no store in {source}")
    old, new = (Gateway(config, store=store).host.store for store in (SqliteDatabase(source), None))
    async with old.opened(), new.opened():
        counts = await new.run(transfer, source / STORE_FILE)
    print(f"Copied and verified {sum(counts.values()):,} rows in {len(counts)} tables. The SQLite store is unchanged.")
    return 0


def _sqlite_dir(config: Config) -> Path:
    if config.store.url:
        raise SixgateError("this store is on PostgreSQL; use pg_dump and pg_restore")
    return config.data_dir


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, tarfile.TarError, EOFError) as error:
        raise SixgateError(f"cannot {doing}: {' '.join(str(error).split())}") from None


def _file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the backup file, such as sixgate.tar.gz")


def _copy_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["copy"], help="copy everything to the empty database at store.url")
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="FOLDER",
        help="the SQLite store's folder (default: the config's data_dir)",
    )


COMMANDS = [
    CliCommand(
        "backup", "copy the store and people's files to a file, while the daemon runs", backup, _file, keeps_root=True
    ),
    CliCommand("restore", "replace the store with a backup", restore, _file, keeps_root=True),
    CliCommand(
        "store", "copy the SQLite store to the PostgreSQL one that the config names", copy_store, _copy_arguments
    ),
]
