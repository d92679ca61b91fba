"""The gateway's tables. A released migration never changes; add another."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sixgate.gateway.store.database import Migrations

MIGRATIONS: Migrations = [
    [
        # A `holder` in any table is the node that works on the row. It counts only while that node is alive.
        "CREATE TABLE nodes (id TEXT PRIMARY KEY, alive_until REAL NOT NULL)",
        "CREATE TABLE posts (name TEXT PRIMARY KEY, holder TEXT NOT NULL)",
        # `channel` is the bot's own id. `received` numbers the session's messages, and a turn takes the number of its
        # first. Each claim raises `epoch`, which fences the writes of older claims and versions the history's cache.
        # `owner` is `Incoming.owner`, and `indexed` the last exchange that search has taken in.
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY,
            channel TEXT NOT NULL,
            chat TEXT NOT NULL,
            thread TEXT NOT NULL,
            member TEXT NOT NULL DEFAULT '',
            received INTEGER NOT NULL DEFAULT 0,
            epoch INTEGER NOT NULL DEFAULT 0,
            holder TEXT NOT NULL DEFAULT '',
            owner TEXT NOT NULL,
            active_at INTEGER NOT NULL DEFAULT 0,
            indexed INTEGER NOT NULL DEFAULT 0,
            conversation BLOB NOT NULL DEFAULT x'7b7d',
            UNIQUE (channel, chat, thread, member)
        )""",
        "CREATE INDEX sessions_by_owner ON sessions (owner)",
        # Who has written in each group's session, and so may be in its summary.
        """CREATE TABLE speakers (
            sender TEXT NOT NULL,
            session INTEGER NOT NULL,
            PRIMARY KEY (sender, session)
        ) WITHOUT ROWID""",
        # What must happen once. Ids, not a high-water mark: a platform's numbering can start again lower.
        """CREATE TABLE seen (
            scope TEXT NOT NULL,
            id TEXT NOT NULL,
            at INTEGER NOT NULL,
            PRIMARY KEY (scope, id)
        ) WITHOUT ROWID""",
        """CREATE TABLE rates (
            bucket TEXT PRIMARY KEY,
            empty_at REAL NOT NULL,
            warned_at REAL NOT NULL DEFAULT 0
        ) WITHOUT ROWID""",
        # `turn` is set by a claim. `attempts` counts claims that were neither finished nor released: crashes.
        # `preview` is the platform's id of the message that shows the turn's progress.
        """CREATE TABLE inbox (
            session INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            kind TEXT NOT NULL,
            sender TEXT NOT NULL,
            at INTEGER NOT NULL,
            turn INTEGER,
            attempts INTEGER NOT NULL DEFAULT 0,
            stopped INTEGER NOT NULL DEFAULT 0,
            preview TEXT NOT NULL DEFAULT '',
            holder TEXT NOT NULL,
            message BLOB NOT NULL,
            PRIMARY KEY (session, seq)
        ) WITHOUT ROWID""",
        """CREATE TABLE steps (
            session INTEGER NOT NULL,
            path TEXT NOT NULL,
            step BLOB NOT NULL,
            PRIMARY KEY (session, path)
        ) WITHOUT ROWID""",
        # Ids are never used twice, so a stale reference finds nothing.
        """CREATE TABLE exchanges (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL,
            sender TEXT NOT NULL,
            at INTEGER NOT NULL,
            tokens INTEGER NOT NULL,
            messages BLOB NOT NULL
        )""",
        "CREATE INDEX exchanges_by_session ON exchanges (session, id)",
        # How each recent turn was answered. `shown_as` lists the platform's ids of its reply, each between spaces.
        """CREATE TABLE turns (
            session INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            sender TEXT NOT NULL,
            at INTEGER NOT NULL,
            exchange INTEGER,
            shown_as TEXT NOT NULL DEFAULT ' ',
            score BLOB,
            record BLOB NOT NULL,
            PRIMARY KEY (session, seq)
        ) WITHOUT ROWID""",
        """CREATE TABLE outbox (
            session INTEGER NOT NULL,
            number INTEGER NOT NULL,
            parts_sent INTEGER NOT NULL DEFAULT 0,
            reply BLOB NOT NULL,
            holder TEXT NOT NULL,
            PRIMARY KEY (session, number)
        ) WITHOUT ROWID""",
        # Messages that kept crashing the daemon, and replies that could not be delivered.
        """CREATE TABLE set_aside (
            id INTEGER PRIMARY KEY,
            session INTEGER NOT NULL,
            direction TEXT NOT NULL,
            reason TEXT NOT NULL,
            at INTEGER NOT NULL,
            parts_sent INTEGER NOT NULL DEFAULT 0,
            content BLOB NOT NULL
        )""",
        # The sender '*' has the sums of all senders, so that a cap on an agent or the daemon reads few rows.
        """CREATE TABLE usage (
            sender TEXT NOT NULL,
            hour INTEGER NOT NULL,
            agent TEXT NOT NULL,
            model TEXT NOT NULL,
            calls INTEGER NOT NULL DEFAULT 0,
            input_tokens INTEGER NOT NULL DEFAULT 0,
            output_tokens INTEGER NOT NULL DEFAULT 0,
            cached_tokens INTEGER NOT NULL DEFAULT 0,
            usd REAL NOT NULL DEFAULT 0,
            seconds REAL NOT NULL DEFAULT 0,
            held_tokens INTEGER NOT NULL DEFAULT 0,
            held_usd REAL NOT NULL DEFAULT 0,
            PRIMARY KEY (sender, hour, agent, model)
        ) WITHOUT ROWID""",
        # Kept until the turn ends, so that a resumed turn finds its own question and the answer to it.
        """CREATE TABLE approvals (
            code TEXT PRIMARY KEY,
            session INTEGER NOT NULL,
            path TEXT NOT NULL,
            call TEXT NOT NULL,
            expires_at REAL NOT NULL,
            approved INTEGER,
            UNIQUE (session, path)
        ) WITHOUT ROWID""",
        """CREATE TABLE audit (
            id INTEGER PRIMARY KEY,
            at INTEGER NOT NULL,
            sender TEXT NOT NULL,
            session TEXT NOT NULL,
            action TEXT NOT NULL,
            subject TEXT NOT NULL,
            detail TEXT NOT NULL
        )""",
        """CREATE TABLE thoughts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            kind TEXT NOT NULL,
            text TEXT NOT NULL,
            author TEXT NOT NULL,
            at INTEGER NOT NULL,
            refers_to TEXT NOT NULL,
            superseded_by INTEGER
        )""",
        "CREATE INDEX thoughts_by_scope ON thoughts (scope, id)",
        # Search. A shelf holds the passages that are searched together, whose ids start with its own. Terms are hashed
        # with the shelf's key, so the index holds nobody's words and one shelf's search never meets another's.
        """CREATE TABLE shelves (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            key BLOB NOT NULL,
            added INTEGER NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE passages (
            id INTEGER PRIMARY KEY,
            ref INTEGER NOT NULL,
            at INTEGER NOT NULL,
            source TEXT NOT NULL,
            text TEXT NOT NULL,
            terms TEXT NOT NULL
        )""",
        {
            "sqlite": """CREATE VIRTUAL TABLE passage_index USING
                fts5(terms, content=passages, content_rowid=id, detail=none, columnsize=0, tokenize=ascii)""",
            "postgresql": "CREATE INDEX passage_index ON passages USING gin (string_to_array(terms, ' '))",
        },
        "CREATE TABLE agents (name TEXT PRIMARY KEY, settings BLOB NOT NULL)",
        "CREATE TABLE keys (name TEXT PRIMARY KEY, key BLOB NOT NULL) WITHOUT ROWID",
        """CREATE TABLE grants (
            person TEXT PRIMARY KEY,
            level TEXT NOT NULL,
            granted_by TEXT NOT NULL,
            at INTEGER NOT NULL
        ) WITHOUT ROWID""",
    ],
    [
        # Each node's share of what `usage` holds, on a shared store.
        """CREATE TABLE holds (
            holder TEXT NOT NULL,
            sender TEXT NOT NULL,
            hour INTEGER NOT NULL,
            agent TEXT NOT NULL,
            model TEXT NOT NULL,
            tokens INTEGER NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (holder, sender, hour, agent, model)
        ) WITHOUT ROWID""",
    ],
    [
        "ALTER TABLE exchanges ADD COLUMN outside INTEGER NOT NULL DEFAULT 0",
        # Who wrote an earlier result, attachment or quote was not recorded, so each counts as outside text.
        {
            "sqlite": """UPDATE exchanges SET outside = 1
                WHERE instr(messages, CAST('"type":"tool"' AS BLOB)) OR instr(messages, CAST('[Attached: ' AS BLOB))
                OR instr(messages, CAST('"images":' AS BLOB)) OR instr(messages, CAST('"text":"> ' AS BLOB))""",
            "postgresql": """UPDATE exchanges SET outside = 1
                WHERE position('"type":"tool"'::bytea IN messages) > 0 OR position('[Attached: '::bytea IN messages) > 0
                OR position('"images":'::bytea IN messages) > 0 OR position('"text":"> '::bytea IN messages) > 0""",
        },
        # `approvers` is a JSON list. `consent` is set in a question for the sender, who may answer with `always`.
        "ALTER TABLE approvals ADD COLUMN sender TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE approvals ADD COLUMN place TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE approvals ADD COLUMN reason TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE approvals ADD COLUMN approvers TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE approvals ADD COLUMN consent TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE approvals ADD COLUMN always INTEGER NOT NULL DEFAULT 0",
    ],
    [
        "ALTER TABLE thoughts ADD COLUMN provenance TEXT NOT NULL DEFAULT 'trusted'",
        # An earlier summary may be of a page or a file, and nobody has read it.
        "UPDATE thoughts SET provenance = 'tainted' WHERE kind = 'summary'",
    ],
    [
        # The @name that each person who was let in last wrote under, in lower case.
        "CREATE TABLE usernames (person TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX usernames_by_name ON usernames (name)",
    ],
    [
        # `digest` is of the content. It is null once the file is retired, and its parts are waiting to be deleted.
        """CREATE TABLE files (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL,
            digest TEXT,
            size INTEGER NOT NULL,
            UNIQUE (owner, digest)
        )""",
        "CREATE INDEX files_retired ON files (id) WHERE digest IS NULL",
        """CREATE TABLE file_parts (
            file TEXT NOT NULL,
            number INTEGER NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (file, number)
        )""",
        """CREATE TABLE file_uses (
            file TEXT NOT NULL,
            kind TEXT NOT NULL,
            session INTEGER NOT NULL,
            ref INTEGER NOT NULL,
            PRIMARY KEY (file, kind, session, ref)
        ) WITHOUT ROWID""",
    ],
    [
        # The people whose erasure has begun and not ended.
        "CREATE TABLE erasures (person TEXT PRIMARY KEY) WITHOUT ROWID",
        # Those who were erased from a session while another member's turn ran in it, until that turn ends.
        """CREATE TABLE erased_in_turn (
            session INTEGER NOT NULL,
            person TEXT NOT NULL,
            PRIMARY KEY (session, person)
        ) WITHOUT ROWID""",
        # What `received` was when the session's owner was erased, until the row can be deleted.
        "ALTER TABLE sessions ADD COLUMN erased_at INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX sessions_erased ON sessions (erased_at) WHERE erased_at > 0",
        # The summary holds nothing of the exchanges up to this id.
        "ALTER TABLE sessions ADD COLUMN summary_after INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX audit_by_sender ON audit (sender, id)",
        "CREATE INDEX thoughts_by_author ON thoughts (author)",
        "CREATE INDEX passages_by_ref ON passages (ref)",
    ],
    [
        # Set on a thought that counts again since what superseded it was erased, until it is back in the index.
        "ALTER TABLE thoughts ADD COLUMN restored INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX thoughts_restored ON thoughts (scope) WHERE restored = 1",
    ],
    [
        "ALTER TABLE passages ADD COLUMN heading TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE passages ADD COLUMN page INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE passages ADD COLUMN position INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX passages_by_source ON passages (source, id) WHERE source != ''",
        # How many of a shelf's first passages still have terms that were made by earlier rules.
        "ALTER TABLE shelves ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0",
        "UPDATE shelves SET outdated = added",
        # How many of its first passages have been given a vector, and by which model.
        "ALTER TABLE shelves ADD COLUMN embedded INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE shelves ADD COLUMN model TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE passage_vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    ],
    [
        "ALTER TABLE shelves ADD COLUMN languages TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE shelves ADD COLUMN removed INTEGER NOT NULL DEFAULT 0",
        """UPDATE shelves SET removed = added - (
            SELECT count(*) FROM passages
            WHERE passages.id >= shelves.id * 4294967296 AND passages.id < (shelves.id + 1) * 4294967296
        )""",
    ],
    [
        """CREATE TABLE preferences (
            person TEXT NOT NULL,
            name TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (person, name)
        ) WITHOUT ROWID""",
    ],
    [
        # Pairs of accounts that are one person's, each in alphabetical order.
        """CREATE TABLE links (
            account TEXT NOT NULL,
            other TEXT NOT NULL,
            at INTEGER NOT NULL,
            PRIMARY KEY (account, other)
        )""",
        # Links that were undone `at` this time. They still share the budgets whose periods had begun by then.
        """CREATE TABLE former_links (
            account TEXT NOT NULL,
            other TEXT NOT NULL,
            at INTEGER NOT NULL,
            PRIMARY KEY (account, other)
        )""",
        """CREATE TABLE link_requests (
            code TEXT PRIMARY KEY,
            starter TEXT NOT NULL,
            starter_name TEXT NOT NULL,
            joiner TEXT NOT NULL DEFAULT '',
            joiner_name TEXT NOT NULL DEFAULT '',
            confirmed_by TEXT NOT NULL DEFAULT '',
            at INTEGER NOT NULL
        )""",
    ],
    [
        # What the bot sent by itself. `shown_as` lists the platform's ids of its parts, each between spaces.
        """CREATE TABLE posted (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            channel TEXT NOT NULL,
            chat TEXT NOT NULL,
            thread TEXT NOT NULL,
            member TEXT NOT NULL,
            session INTEGER NOT NULL,
            in_history INTEGER NOT NULL,
            person TEXT NOT NULL,
            source TEXT NOT NULL,
            provenance TEXT NOT NULL,
            at INTEGER NOT NULL,
            shown_as TEXT NOT NULL,
            text TEXT NOT NULL
        )""",
        "CREATE INDEX posted_by_chat ON posted (channel, chat, id)",
        "CREATE INDEX posted_by_person ON posted (person)",
        "ALTER TABLE sessions ADD COLUMN last_posted INTEGER NOT NULL DEFAULT 0",
        # Set on an exchange that is a copy of such a post.
        "ALTER TABLE exchanges ADD COLUMN unasked INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX exchanges_by_time ON exchanges (session, at)",
        # The short form of a person's standing thoughts up to the id `through`, of which there were so many.
        """CREATE TABLE merged_thoughts (
            scope TEXT NOT NULL,
            marked INTEGER NOT NULL,
            text TEXT NOT NULL,
            through INTEGER NOT NULL,
            thoughts INTEGER NOT NULL,
            PRIMARY KEY (scope, marked)
        )""",
    ],
    [
        # Usage gains where it came from, which is blank in earlier rows. The sender '*NAME' has the sums of a group.
        """CREATE TABLE detailed_usage (
            sender TEXT NOT NULL,
            hour INTEGER NOT NULL,
            agent TEXT NOT NULL,
            model TEXT NOT NULL,
            priced INTEGER NOT NULL,
            channel TEXT NOT NULL DEFAULT '',
            chat TEXT NOT NULL DEFAULT '',
            level TEXT NOT NULL DEFAULT '',
            member_of TEXT NOT NULL DEFAULT '',
            calls INTEGER NOT NULL DEFAULT 0,
            answered INTEGER NOT NULL DEFAULT 0,
            failed INTEGER NOT NULL DEFAULT 0,
            stopped INTEGER NOT NULL DEFAULT 0,
            input_tokens INTEGER NOT NULL DEFAULT 0,
            output_tokens INTEGER NOT NULL DEFAULT 0,
            cached_tokens INTEGER NOT NULL DEFAULT 0,
            usd REAL NOT NULL DEFAULT 0,
            stopped_usd REAL NOT NULL DEFAULT 0,
            seconds REAL NOT NULL DEFAULT 0,
            answered_seconds REAL NOT NULL DEFAULT 0,
            held_tokens INTEGER NOT NULL DEFAULT 0,
            held_usd REAL NOT NULL DEFAULT 0,
            PRIMARY KEY (sender, hour, agent, model, priced, channel, chat, level, member_of)
        ) WITHOUT ROWID""",
        # An earlier row that cost nothing may have been of a free model or of one with no price, so it is unknown.
        """INSERT INTO detailed_usage (sender, hour, agent, model, priced,
            calls, input_tokens, output_tokens, cached_tokens, usd, seconds, held_tokens, held_usd)
        SELECT sender, hour, agent, model, CASE WHEN usd + held_usd > 0 THEN 1 ELSE 0 END,
            calls, input_tokens, output_tokens, cached_tokens, usd, seconds, held_tokens, held_usd FROM usage""",
        "DROP TABLE usage",
        "ALTER TABLE detailed_usage RENAME TO usage",
        "CREATE INDEX usage_by_hour ON usage (hour)",
        """CREATE TABLE detailed_holds (
            holder TEXT NOT NULL,
            sender TEXT NOT NULL,
            hour INTEGER NOT NULL,
            agent TEXT NOT NULL,
            model TEXT NOT NULL,
            priced INTEGER NOT NULL,
            channel TEXT NOT NULL DEFAULT '',
            chat TEXT NOT NULL DEFAULT '',
            level TEXT NOT NULL DEFAULT '',
            member_of TEXT NOT NULL DEFAULT '',
            tokens INTEGER NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (holder, sender, hour, agent, model, priced, channel, chat, level, member_of)
        ) WITHOUT ROWID""",
        """INSERT INTO detailed_holds (holder, sender, hour, agent, model, priced, tokens, usd)
        SELECT holder, sender, hour, agent, model, priced, tokens, holds.usd
        FROM holds JOIN usage USING (sender, hour, agent, model)""",
        "DROP TABLE holds",
        "ALTER TABLE detailed_holds RENAME TO holds",
    ],
    [
        """CREATE TABLE labels (
            channel TEXT NOT NULL, chat TEXT NOT NULL, shown_as TEXT NOT NULL, label TEXT NOT NULL, at INTEGER NOT NULL,
            PRIMARY KEY (channel, chat, shown_as)
        )""",
    ],
    [
        # What each person and group was last called. `id` is as in `sessions.owner`, and `folded` is for search.
        "CREATE TABLE names (id TEXT PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL) WITHOUT ROWID",
    ],
    [
        # SQLite gave a deleted row's id to the next one, so a repeated command could reach another reply.
        """CREATE TABLE numbered_set_aside (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL,
            direction TEXT NOT NULL,
            reason TEXT NOT NULL,
            at INTEGER NOT NULL,
            parts_sent INTEGER NOT NULL DEFAULT 0,
            content BLOB NOT NULL
        )""",
        "INSERT INTO numbered_set_aside SELECT * FROM set_aside",
        "DROP TABLE set_aside",
        "ALTER TABLE numbered_set_aside RENAME TO set_aside",
        {
            "sqlite": "SELECT 1",  # it goes on from the highest id by itself
            "postgresql": "SELECT setval(pg_get_serial_sequence('set_aside', 'id'), max(id)) FROM set_aside",
        },
        # `at` is when they first wrote, and `channel` is the bot's own id.
        """CREATE TABLE strangers (
            person TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            words TEXT NOT NULL,
            language TEXT NOT NULL,
            at INTEGER NOT NULL,
            last_at INTEGER NOT NULL,
            channel TEXT NOT NULL,
            chat TEXT NOT NULL,
            thread TEXT NOT NULL
        )""",
        """CREATE TABLE ratings (
            day INTEGER NOT NULL, good INTEGER NOT NULL, bad INTEGER NOT NULL, PRIMARY KEY (day)
        )""",
    ],
    [
        # Each /new, by the number of its turn.
        """CREATE TABLE restarts (
            session INTEGER NOT NULL, seq INTEGER NOT NULL, sender TEXT NOT NULL, at INTEGER NOT NULL,
            PRIMARY KEY (session, seq)
        ) WITHOUT ROWID""",
        "CREATE INDEX sessions_by_activity ON sessions (active_at, id, channel, owner)",
        "CREATE INDEX turns_by_exchange ON turns (session, exchange, at)",
    ],
    [
        """CREATE TABLE declarations (
            name TEXT PRIMARY KEY, position INTEGER NOT NULL, declaration TEXT NOT NULL
        )""",
        "CREATE TABLE sponsors (sender TEXT PRIMARY KEY)",
        # The sessions that were sent a notice with a person's words in it.
        """CREATE TABLE quoted_in (
            person TEXT NOT NULL, session INTEGER NOT NULL, PRIMARY KEY (person, session)
        ) WITHOUT ROWID""",
    ],
    [
        # The sessions in which other people's messages quote a person.
        """CREATE TABLE quote_authors (
            person TEXT NOT NULL, session INTEGER NOT NULL, PRIMARY KEY (person, session)
        ) WITHOUT ROWID""",
    ],
    ["ALTER TABLE approvals ADD COLUMN asked_at REAL NOT NULL DEFAULT 0"],
    [
        # Earlier quotes name no author, so their sessions are filed under the platform alone, as in `slack:`.
        {
            "sqlite": """INSERT INTO quote_authors SELECT DISTINCT substr(sender, 1, instr(sender, ':')), session
                FROM exchanges WHERE instr(messages, CAST('"text":"> ' AS BLOB))
                OR instr(messages, CAST('[Earlier in this thread]' AS BLOB))""",
            "postgresql": """INSERT INTO quote_authors SELECT DISTINCT substr(sender, 1, instr(sender, ':')), session
                FROM exchanges WHERE position('"text":"> '::bytea IN messages) > 0
                OR position('[Earlier in this thread]'::bytea IN messages) > 0""",
        },
    ],
    [
        # The turns that each person has rated. Those rated before now are filed under nobody.
        """CREATE TABLE voters (
            person TEXT NOT NULL, session INTEGER NOT NULL, seq INTEGER NOT NULL, at INTEGER NOT NULL,
            PRIMARY KEY (person, session, seq)
        ) WITHOUT ROWID""",
        {
            "sqlite": """INSERT INTO voters SELECT '', session, seq, at FROM turns
                WHERE instr(record, CAST('"votes":{"' AS BLOB))""",
            "postgresql": """INSERT INTO voters SELECT '', session, seq, at FROM turns
                WHERE position('"votes":{"'::bytea IN record) > 0""",
        },
    ],
    ["CREATE INDEX audit_of_erasures ON audit (subject, at) WHERE action = 'forgot'"],
]
