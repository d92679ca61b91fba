"""The cases that were saved from items."""

import msgspec
from msgspec import Struct

from sixgate.gateway import Host, Sql
from sixgate.plugins.evaluation.cases import Case
from sixgate.plugins.reviews.items import Item

PAGE = 100


class Checks(Struct, frozen=True, forbid_unknown_fields=True):
    """What must be true of the answer, as in a case file."""

    contains: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    judge: tuple[str, ...] = ()


class SavedCase(Struct, frozen=True):
    """A case, with the number by which it is removed."""

    id: int
    case: Case


def case_of(item: Item, checks: Checks) -> Case:
    """The item's question, asked again by the same person in the same place. Raises `ValueError`."""
    details = item.details
    return Case(
        ask=(details.question,),
        agent=details.agent,
        sender=item.sender,
        chat=details.group,
        **msgspec.structs.asdict(checks),
    )


def save(sql: Sql, item: Item, case: Case, at: int) -> int:
    """Store a case in place of any earlier one from the same item, and return its id."""
    [(id,)] = sql.execute(
        """INSERT INTO reviews_cases (item, asker, at, question, content) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (item) DO UPDATE SET at = excluded.at, content = excluded.content RETURNING id""",
        (item.id, item.sender, at, item.details.question.replace("\0", ""), msgspec.json.encode(case)),
    ).fetchall()
    return int(id)


def page(sql: Sql, after: int) -> list[SavedCase]:
    """The cases that follow an id."""
    rows = sql.execute(f"SELECT id, content FROM reviews_cases WHERE id > ? ORDER BY id LIMIT {PAGE}", (after,))
    return [SavedCase(id, msgspec.json.decode(content, type=Case)) for id, content in rows]


def remove(sql: Sql, id: int) -> bool:
    """Delete a case. False if there is none."""
    return bool(sql.execute("DELETE FROM reviews_cases WHERE id = ?", (id,)).rowcount)


async def load(host: Host) -> list[SavedCase]:
    """All the saved cases, oldest first."""
    saved: list[SavedCase] = []
    while True:
        batch = await host.store.run(page, saved[-1].id if saved else 0)
        saved += batch
        if len(batch) < PAGE:
            return saved
