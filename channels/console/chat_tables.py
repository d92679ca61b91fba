"""The tables behind the console's chat."""

from sixgate.channels.console.logins import OWNER
from sixgate.channels.kit.mailbox import Mailbox
from sixgate.gateway import Host, Migrations

_MOVE = f"""INSERT INTO mailbox_replies (recipient, key, body)
    SELECT '{OWNER}', answers, {{body}} FROM consolechat_replies ORDER BY id"""
_MIGRATIONS: Migrations = [
    ["CREATE TABLE consolechat_replies (id INTEGER PRIMARY KEY, answers TEXT NOT NULL, text TEXT NOT NULL)"],
    [
        {
            "sqlite": _MOVE.format(body="CAST(text AS BLOB)"),
            "postgresql": _MOVE.format(body="convert_to(text, 'UTF8')"),
        },
        "DROP TABLE consolechat_replies",
    ],
]


def declare(host: Host) -> None:
    """Give the store the tables."""
    Mailbox(host)  # first, since the migrations fill the table that it declares
    host.store.declare("consolechat", _MIGRATIONS)
