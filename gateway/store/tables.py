"""Whom the rows of the gateway's own tables belong to. Every table in `schema` needs a line here."""

from sixgate.gateway.store import own_words
from sixgate.gateway.store.ownership import NOBODY, Table

STRANGER_SECONDS = 3 * 86400
"""How long a stranger stays on the waiting list after they last wrote."""

IN_OWN_SESSION = "session IN (SELECT id FROM sessions WHERE owner = ?1)"
IN_GROUP_SESSION = "session IN (SELECT session FROM speakers WHERE sender = ?1)"
WRITTEN_BY = f"({IN_OWN_SESSION} OR (sender = ?1 AND {IN_GROUP_SESSION}))"
"""All of a person's own sessions, and their part in groups. It goes by sessions, since `sender` has no index."""

_OF_OWN_FILE = "file IN (SELECT id FROM files WHERE owner = ?1)"
# A file that is kept only to be delivered, such as an export, takes none of the person's room.
_NOT_ONLY_OUTGOING = "EXISTS (SELECT 1 FROM file_uses WHERE file_uses.file = file_parts.file AND kind != 'reply')"
_EITHER_ACCOUNT = "(account = ?1 OR other = ?1)"
_LONGEST_BUDGET_SECONDS = 32 * 86400
_RATED_TURN_SECONDS = 31 * 86400  # a little longer than the turn's record
_USAGE_KEY = ("sender", "hour", "agent", "model", "priced", "channel", "chat", "level", "member_of")
_LIMITS = "erasing it would reset the person's limits"

TABLES = [
    Table(
        "inbox",
        WRITTEN_BY,
        key=("session", "seq"),
        contents=("at", "message"),
        exported=own_words.of_waiting_message,
        quotes=("message",),
    ),
    Table("steps", IN_OWN_SESSION, key=("session", "path")),
    Table("approvals", f"sender = ?1 OR {IN_OWN_SESSION}", key=("code",)),
    Table("outbox", IN_OWN_SESSION, key=("session", "number")),
    Table(
        "set_aside",
        IN_OWN_SESSION,
        contents=("at", "direction", "content"),
        lives="history",
        counted="direction != 'out'",
        quotes=("content",),
    ),
    Table(
        "exchanges",
        WRITTEN_BY,
        contents=("session", "at", "messages"),
        exported=own_words.of_exchange,
        lives="history",
        quotes=("messages",),
    ),
    Table("restarts", WRITTEN_BY, key=("session", "seq"), lives="history"),
    Table("turns", WRITTEN_BY, key=("session", "seq"), lives="history", quotes=("record",)),
    Table(
        "thoughts", "scope = ?1 OR author = ?1", contents=("at", "scope", "kind", "text"), exported=own_words.of_thought
    ),
    Table("merged_thoughts", "scope = ?1", key=("scope", "marked"), contents=("text",)),
    Table("posted", "person = ?1", contents=("at", "text"), lives="history"),
    # A file lives as long as something uses it.
    Table(
        "file_parts",
        _OF_OWN_FILE,
        key=("file", "number"),
        contents=("file", "number", "data"),
        counted=_NOT_ONLY_OUTGOING,
    ),
    Table("file_uses", _OF_OWN_FILE, key=("file", "kind", "session", "ref")),
    Table("files", "owner = ?1"),
    Table("shelves", "name IN ('said ' || ?1, 'thoughts ' || ?1)"),
    Table("usernames", "person = ?1", key=("person",), contents=("name",)),
    Table("names", "id = ?1", contents=("name",), counted="FALSE"),
    Table(
        "strangers",
        "person = ?1",
        key=("person",),
        contents=("at", "name", "words"),
        lives=STRANGER_SECONDS,
        since="last_at",
        counted="FALSE",
    ),
    Table("preferences", "person = ?1", key=("person", "name"), contents=("name", "value")),
    Table("quoted_in", "person = ?1", key=("person", "session")),
    Table("quote_authors", "person = ?1", key=("person", "session")),
    Table("voters", "person = ?1", key=("person", "session", "seq"), lives=_RATED_TURN_SECONDS),
    # Conditions above go through these two, so they are erased last.
    Table("speakers", "sender = ?1", key=("sender", "session")),
    Table("sessions", "owner = ?1"),
    Table("audit", "sender = ?1", lives="audit", kept_because="who did what stays on record, without the details"),
    Table("usage", "sender = ?1", key=_USAGE_KEY, kept_because=_LIMITS),
    Table("holds", "sender = ?1", key=("holder", *_USAGE_KEY), kept_because=_LIMITS),
    Table("rates", "bucket = ?1", key=("bucket",), kept_because=_LIMITS),
    Table("grants", "person = ?1", key=("person",), kept_because="erasing it would lift a ban"),
    Table(
        "links",
        _EITHER_ACCOUNT,
        key=("account", "other"),
        contents=("account", "other", "at"),
        counted="FALSE",
        kept_because="erasing it would lift a ban from the other account",
    ),
    Table(
        "former_links", _EITHER_ACCOUNT, key=("account", "other"), lives=_LONGEST_BUDGET_SECONDS, kept_because=_LIMITS
    ),
    Table("link_requests", "starter = ?1 OR joiner = ?1", key=("code",), lives=3600),
    Table("erasures", "person = ?1", key=("person",), kept_because="it lasts until the erasure ends"),
    Table("erased_in_turn", "person = ?1", key=("session", "person"), kept_because="it lasts until the turn ends"),
    # A passage that points to an exchange or a thought holds only hashes and a vector, and goes with it.
    Table("passages", NOBODY),
    Table("passage_vectors", NOBODY),
    Table("passage_index", NOBODY),
    Table("labels", NOBODY, key=("channel", "chat", "shown_as"), lives=90 * 86400),
    Table("ratings", NOBODY, key=("day",)),
    Table("seen", NOBODY),
    Table("agents", NOBODY),
    Table("declarations", NOBODY),
    Table("sponsors", NOBODY),
    Table("keys", NOBODY),
    Table("nodes", NOBODY),
    Table("posts", NOBODY),
    Table("versions", NOBODY),
]
