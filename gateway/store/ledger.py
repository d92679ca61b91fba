"""Reserving and settling what calls cost. `usage_reports` reads the same table."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import structs

from sixgate.gateway.store.database import Rows, Sql, marks
from sixgate.gateway.store.nodes import ALIVE
from sixgate.gateway.values.budgets import Balance, Bid, CallResult, Limit, Verdict, judge
from sixgate.gateway.values.models import Usage

EVERYONE = "*"
"""The sender whose rows sum up all others. With a group's name after it, they sum up that group's members."""

Payers = Mapping[Limit, Sequence[str]]
"""For each of a sender's limits, the accounts that share it."""


class _Key(NamedTuple):
    """What tells the rows of `usage` apart."""

    sender: str
    hour: int
    agent: str
    model: str
    priced: int
    channel: str = ""
    chat: str = ""
    level: str = ""
    member_of: str = ""
    """A JSON list of the sender's groups."""


_KEY = _Key._fields
_KEY_COLUMNS = ", ".join(_KEY)
_AMOUNTS = (
    *("calls", "answered", "failed", "stopped", "seconds", "answered_seconds"),
    *("input_tokens", "output_tokens", "cached_tokens", "usd", "stopped_usd", "held_tokens", "held_usd"),
)


def _key_of(bid: Bid) -> _Key:
    source = bid.source
    priced = int(bid.model.price is not None)
    groups = msgspec.json.encode(sorted(source.groups)).decode()
    return _Key(
        bid.sender, bid.hour, bid.agent, bid.model.id, priced, source.channel, source.chat, source.level, groups
    )


def groups_in(member_of: str) -> list[str]:
    """The names in a row's `member_of`."""
    return msgspec.json.decode(member_of or "[]", type=list[str])


def _add(sql: Sql, key: _Key, **amounts: float) -> None:
    """Add to a sender's row, and to the sums of everyone and of the sender's groups, in one statement."""
    totals = [EVERYONE + name for name in ("", *groups_in(key.member_of))]
    sql.execute(_addition(tuple(amounts), len(totals)), (*key, *amounts.values(), *totals))


@functools.cache
def _addition(columns: tuple[str, ...], totals: int) -> str:
    """Its parameters are a row's key, its amounts, and the sender of each row that sums it up."""
    row = {column: f"?{number}" for number, column in enumerate(_KEY + columns, 1)}
    blanks = dict.fromkeys(_Key._field_defaults, "''")
    rows = [row | blanks | {"sender": f"?{len(row) + number}"} for number in range(1, totals + 1)] + [row]
    values = ", ".join(f"({', '.join(each.values())})" for each in rows)
    sums = ", ".join(f"{column} = usage.{column} + excluded.{column}" for column in columns)
    return f"""INSERT INTO usage ({", ".join(row)}) VALUES {values}
        ON CONFLICT ({_KEY_COLUMNS}) DO UPDATE SET {sums}"""


def reserve(sql: Sql, node: str, bid: Bid, limits: list[Limit], payers: Payers | None = None) -> Verdict:
    """Check and hold in one transaction, so that no number of calls at once can pass a limit."""
    payers = payers or {}
    # All are asked for before any is read, so that any number of limits takes one round trip.
    sums = [_sums(sql, limit, bid.hour, bid.sender, bid.agent, payers.get(limit, ())) for limit in limits]
    verdict = judge(bid, list(map(_balance_of, limits, sums, strict=True)))
    if verdict.output_tokens:
        held = structs.replace(bid, output_tokens=verdict.output_tokens)
        _hold(sql, node, _key_of(held), held.tokens, held.usd)
    return verdict


def settle(sql: Sql, node: str, held: Bid, used: Usage, seconds: float, result: CallResult = "answered") -> None:
    """Replace a hold by what the call used."""
    usd = held.model.cost(used)
    _hold(
        sql,
        node,
        _key_of(held),
        -held.tokens,
        -held.usd,
        calls=1,
        answered=int(result == "answered"),
        failed=int(result == "failed"),
        stopped=int(result == "stopped"),
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cached_tokens=used.cached_tokens,
        usd=usd,
        stopped_usd=usd if result == "stopped" else 0.0,
        seconds=seconds,
        answered_seconds=seconds if result == "answered" else 0.0,
    )


def _hold(sql: Sql, node: str, key: _Key, held_tokens: int, held_usd: float, **amounts: float) -> None:
    """Change what a node holds, and add any other amounts to the same rows."""
    _add(sql, key, held_tokens=held_tokens, held_usd=held_usd, **amounts)
    if sql.dialect != "sqlite":  # there, the next start knows that every hold is abandoned
        sql.execute(
            f"""INSERT INTO holds (holder, tokens, usd, {_KEY_COLUMNS}) VALUES (?, ?, ?, {marks(_KEY)})
            ON CONFLICT (holder, {_KEY_COLUMNS})
            DO UPDATE SET tokens = holds.tokens + excluded.tokens, usd = holds.usd + excluded.usd""",
            (node, held_tokens, held_usd, *key),
        )


def settle_for_dead(sql: Sql) -> None:
    """Count what dead nodes held as spent. One that had only stalled settles too, and its negative hold refunds it."""
    holds = sql.execute(
        f"DELETE FROM holds WHERE holder NOT IN {ALIVE} OR tokens < 0 RETURNING tokens, usd, {_KEY_COLUMNS}"
    )
    for tokens, usd, *key in holds.fetchall():
        if tokens:
            _add(sql, _Key(*key), input_tokens=tokens, usd=usd, held_tokens=-tokens, held_usd=-usd)


def forget_chats(sql: Sql, condition: str, *values: object) -> None:
    """Keep what these rows count against limits, but not the chat in which it was spent."""
    columns = ", ".join(_KEY + _AMOUNTS)
    rows = sql.execute(f"DELETE FROM usage WHERE chat != '' AND {condition} RETURNING {columns}", values)
    for row in rows.fetchall():
        key = _Key(*row[: len(_KEY)])._replace(chat="")
        sql.execute(_addition(_AMOUNTS, 0), (*key, *row[len(_KEY) :]))


def settle_abandoned(sql: Sql, before_hour: int) -> None:
    """Count what calls held at a crash as spent: the provider may well have billed it."""
    sql.execute("DELETE FROM holds WHERE hour < ?", (before_hour,))
    abandoned = "held_tokens != 0 AND hour < ?"
    if sql.execute(f"SELECT 1 FROM usage WHERE sender = '*' AND {abandoned} LIMIT 1", (before_hour,)).fetchall():
        sql.execute(
            f"""UPDATE usage SET input_tokens = input_tokens + held_tokens, usd = usd + held_usd,
            held_tokens = 0, held_usd = 0 WHERE {abandoned}""",
            (before_hour,),
        )


def balance(sql: Sql, limit: Limit, hour: int, sender: str, agent: str, payers: Sequence[str] = ()) -> Balance:
    """What is spent and held of a limit. `payers` are all the accounts that share it, if it is a sender's."""
    return _balance_of(limit, _sums(sql, limit, hour, sender, agent, payers))


def _sums(sql: Sql, limit: Limit, hour: int, sender: str, agent: str, payers: Sequence[str]) -> Rows:
    columns = (
        "sum(input_tokens + output_tokens), sum(held_tokens)" if limit.period == "hour" else "sum(usd), sum(held_usd)"
    )
    senders = (payers or [sender]) if limit.holder == "sender" else [EVERYONE + limit.group]
    return sql.execute(
        f"SELECT {columns} FROM usage WHERE sender IN ({marks(senders)}) AND hour >= ? AND ? IN ('', agent)",
        (*senders, limit.span(hour)[0], agent if limit.holder == "agent" else ""),
    )


def _balance_of(limit: Limit, sums: Rows) -> Balance:
    [(spent, held)] = sums
    return Balance(limit, spent or 0, held or 0)
