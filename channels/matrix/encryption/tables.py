"""The keys live in the store, so they are in each backup and wherever the channel runs next."""

from sixgate.gateway import NOBODY, Host, Table

_KEPT_SECONDS = 90 * 86400  # by default a client starts a new room key each week
_NEEDED = "without them the person's next encrypted messages could not be read"

# `device` is the bot's user id and device id. Secrets are vodozemac's pickles.
_MIGRATIONS = [
    [
        "CREATE TABLE matrixkeys_devices (device TEXT PRIMARY KEY, account TEXT NOT NULL, uploads INTEGER NOT NULL)",
        "CREATE TABLE matrixkeys_signers (bot TEXT, usage TEXT, account TEXT NOT NULL, PRIMARY KEY (bot, usage))",
        """CREATE TABLE matrixkeys_olm (device TEXT, peer TEXT, session TEXT, person TEXT NOT NULL,
            pickle TEXT NOT NULL, used INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (device, peer, session))""",
        "CREATE INDEX matrixkeys_olm_person ON matrixkeys_olm (person, at)",
        "CREATE INDEX matrixkeys_olm_unused ON matrixkeys_olm (used, at)",
        """CREATE TABLE matrixkeys_megolm (room TEXT, session TEXT, person TEXT, bot TEXT, pickle TEXT NOT NULL,
            used INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (room, session, person, bot))""",
        "CREATE INDEX matrixkeys_megolm_person ON matrixkeys_megolm (person, at)",
        "CREATE INDEX matrixkeys_megolm_unused ON matrixkeys_megolm (used, at)",
        """CREATE TABLE matrixkeys_read (session TEXT, number INTEGER, event TEXT NOT NULL, at REAL NOT NULL,
            PRIMARY KEY (session, number))""",
        """CREATE TABLE matrixkeys_waiting (bot TEXT, id TEXT, room TEXT NOT NULL, person TEXT NOT NULL,
            event TEXT NOT NULL, position INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (bot, id))""",
    ]
]
_TABLES = [
    Table("matrixkeys_devices", NOBODY, key=("device",)),
    Table("matrixkeys_signers", NOBODY, key=("bot", "usage")),
    Table("matrixkeys_olm", "person = ?1", key=("device", "peer", "session"), kept_because=_NEEDED),
    Table(
        "matrixkeys_megolm",
        "person = ?1",
        key=("room", "session", "person", "bot"),
        lives=_KEPT_SECONDS,
        kept_because=_NEEDED,
    ),
    Table("matrixkeys_read", NOBODY, key=("session", "number"), lives=_KEPT_SECONDS),
    Table("matrixkeys_waiting", "person = ?1", key=("bot", "id"), lives="history"),
]


def declare_tables(host: Host) -> None:
    """Give the store the tables for keys. It needs none of the encryption libraries."""
    host.store.declare("matrixkeys", _MIGRATIONS, _TABLES)


def person_of(user: str) -> str:
    """The gateway's name for a Matrix user."""
    return f"matrix:{user}"
