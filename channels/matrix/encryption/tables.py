"""The keys live in the store, so they are in each backup and wherever the channel runs next."""

from sixgate.gateway import NOBODY, Host, Table

_KEPT_SECONDS = 90 * 86400  # by default a client starts a new room key each week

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
    ],
    [
        "ALTER TABLE matrixkeys_read ADD COLUMN person TEXT NOT NULL DEFAULT ''",
        "UPDATE matrixkeys_read SET person = 'matrix:' || substr(session, 1, instr(session, ' ') - 1)",
        "CREATE INDEX matrixkeys_read_person ON matrixkeys_read (person, session, number)",
        # What is left of an erased person's room keys. `digest` can be worked out only from a new message of theirs.
        "CREATE TABLE matrixkeys_unnamed (digest TEXT PRIMARY KEY, exported TEXT NOT NULL, at REAL NOT NULL)",
    ],
]
_TABLES = [
    Table("matrixkeys_devices", NOBODY, key=("device",)),
    Table("matrixkeys_signers", NOBODY, key=("bot", "usage")),
    Table("matrixkeys_olm", "person = ?1", key=("device", "peer", "session")),
    Table("matrixkeys_megolm", "person = ?1", key=("room", "session", "person", "bot"), lives=_KEPT_SECONDS),
    Table("matrixkeys_unnamed", NOBODY, key=("digest",), lives=_KEPT_SECONDS),
    Table("matrixkeys_read", "person = ?1", key=("session", "number"), lives=_KEPT_SECONDS),
    Table("matrixkeys_waiting", "person = ?1", key=("bot", "id"), lives="history"),
]


def declare_tables(host: Host) -> None:
    """Give the store the tables for keys. It needs none of the encryption libraries."""
    host.store.declare("matrixkeys", _MIGRATIONS, _TABLES)


def person_of(user: str) -> str:
    """The gateway's name for a Matrix user."""
    return f"matrix:{user}"
