"""The tables of the workspaces' marks and authors."""

from sixgate.gateway import Host, Table
from sixgate.plugins.workspace import authors

_MIGRATIONS = [
    [
        # `path` is a digest, because a path can be too long for an index and need not be valid Unicode.
        "CREATE TABLE workspace_marks (owner TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (owner, path))",
        # The shell commands that are running or were at a crash, each with the workspace as it found it.
        """CREATE TABLE workspace_commands (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            tainted INTEGER NOT NULL,
            ends_by INTEGER NOT NULL,
            snapshot BLOB NOT NULL,
            PRIMARY KEY (owner, id)
        )""",
    ],
    authors.MIGRATION,
    # Attached files are outside text too, but no model chose their words, so their addresses are free to fetch.
    ["CREATE TABLE workspace_attachments (owner TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (owner, path))"],
]
MARK_TABLES = [
    Table("workspace_attachments", "owner = ?1", key=("owner", "path")),
    Table("workspace_marks", "owner = ?1", key=("owner", "path")),
    Table("workspace_commands", "owner = ?1", key=("owner", "id")),
]


def declare(host: Host) -> None:
    """Give the store the tables."""
    host.store.declare("workspace", _MIGRATIONS, [*MARK_TABLES, authors.TABLE])
