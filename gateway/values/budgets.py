"""Limits on spending, and whether one more model call fits them."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from math import inf
from typing import Literal, Protocol

from msgspec import Struct, structs

from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.notices import join_notices, notice

Holder = Literal["sender", "group", "agent", "daemon"]
Period = Literal["hour", "day", "month"]
CallResult = Literal["answered", "failed", "stopped"]

# With less room than this, a reply would be cut too short to be worth its prompt.
SHORTEST_REPLY = 100

_SHORT_PROMPT = 500
_SHORT_MESSAGE = 50
_ROUNDING_ERROR = 1e-9  # what may be left of holds that have all been settled
_WARN_AT_PERCENT = 80
_NEARLY_ALL_PERCENT = 95

_USED_UP = {
    ("sender", "hour"): notice("Your token allowance for this hour is used up."),
    ("sender", "day"): notice("Your budget for today is used up."),
    ("sender", "month"): notice("Your budget for this month is used up."),
    ("group", "hour"): notice("Your group's token allowance for this hour is used up."),
    ("group", "day"): notice("Your group's budget for today is used up."),
    ("group", "month"): notice("Your group's budget for this month is used up."),
    ("agent", "hour"): notice("This agent's token allowance for this hour is used up."),
    ("agent", "day"): notice("This agent's budget for today is used up."),
    ("agent", "month"): notice("This agent's budget for this month is used up."),
    ("daemon", "hour"): notice("This bot's token allowance for this hour is used up."),
    ("daemon", "day"): notice("This bot's budget for today is used up."),
    ("daemon", "month"): notice("This bot's budget for this month is used up."),
}
_TOO_LARGE = {
    "sender": notice("This request is too large for what is left of your budget."),
    "group": notice("This request is too large for what is left of your group's budget."),
    "agent": notice("This request is too large for what is left of this agent's budget."),
    "daemon": notice("This request is too large for what is left of this bot's budget."),
}
_ASK_FOR_LESS = notice("A shorter message or a new conversation may fit now.")


class Limit(Struct, frozen=True):
    """Tokens for an hour; US dollars for a day or a month."""

    holder: Holder
    period: Period
    amount: float
    group: str = ""
    """The name of the group of people that shares it, if the holder is one."""

    def span(self, hour: int) -> tuple[int, int]:
        """The period that holds an hour: its first hour, and the next period's. Hours count from the Unix epoch."""
        if self.period == "hour":
            return hour, hour + 1
        if self.period == "day":
            return hour - hour % 24, hour - hour % 24 + 24
        first = datetime.fromtimestamp(hour * 3600, UTC).replace(day=1, hour=0)
        following = (first + timedelta(days=31)).replace(day=1)
        return int(first.timestamp()) // 3600, int(following.timestamp()) // 3600


class Capped(Protocol):
    """Anything that has limits on tokens and money."""

    @property
    def tokens_per_hour(self) -> float: ...
    @property
    def usd_per_day(self) -> float: ...
    @property
    def usd_per_month(self) -> float: ...


def limits_of(holder: Holder, capped: Capped, group: str = "") -> list[Limit]:
    amounts: tuple[tuple[Period, float], ...] = (
        ("month", capped.usd_per_month),
        ("day", capped.usd_per_day),
        ("hour", capped.tokens_per_hour),
    )
    return [Limit(holder, period, amount, group) for period, amount in amounts if amount != inf]


class Source(Struct, frozen=True):
    """Where a call was asked for, and the sender's standing at the time. What is blank is unknown."""

    channel: str = ""
    chat: str = ""
    level: str = ""
    groups: tuple[str, ...] = ()


class Bid(Struct, frozen=True):
    """The most that one model call can use."""

    hour: int
    sender: str
    agent: str
    model: Model
    input_tokens: int
    output_tokens: int
    fees: float = 0
    source: Source = Source()
    overrun: int = 0
    """Output tokens that are held beside those asked for, as this model has lately ignored a request's maximum."""
    own_overrun: int = 0
    """The same, in this sender's calls. Only this can refuse a call, so that nobody can shut the others out."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.overrun

    @property
    def usd(self) -> float:
        return self._prompt_usd() + self.model.cost(Usage(0, self.output_tokens + self.overrun))

    def affordable_output(self, limit: Limit, left: float) -> float:
        """How many tokens of reply `left` would pay for, after the prompt."""
        if limit.period == "hour":
            return left - self.input_tokens - self.own_overrun
        if not self.usd:
            return inf
        spare, each = left - self._prompt_usd(), self.model.cost(Usage(0, 1))
        return spare / each - self.own_overrun if each else inf if spare >= 0 else 0

    def most_used(self, counted: Usage | None = None) -> Usage:
        """What to charge a call that was cut short. `counted` is the provider's figure for its prompt, if one came."""
        output_tokens = max(self.output_tokens, self.own_overrun)
        return structs.replace(counted or self._dearest_prompt(), output_tokens=output_tokens, fees=self.fees)

    def _prompt_usd(self) -> float:
        return self.model.cost(self._dearest_prompt()) + self.fees

    def _dearest_prompt(self) -> Usage:
        """Writing a prompt to the provider's cache can cost more than sending it plain."""
        price = self.model.price
        dearer = price and price.cache_write and price.cache_write > price.input
        return Usage(self.input_tokens, cache_write_tokens=self.input_tokens if dearer else 0)


class Balance(Struct, frozen=True):
    """How much of one limit is spent and how much is reserved."""

    limit: Limit
    spent: float
    held: float
    """Reserved by calls that are still running."""

    @property
    def nearly_spent(self) -> bool:
        """A call is refused if it could cost more than the rest, so a budget is seldom spent to the very end."""
        return self.spent >= self.limit.amount * _NEARLY_ALL_PERCENT / 100


class Verdict(Struct, frozen=True):
    """Whether a model call fits the budgets, and how much it may write."""

    output_tokens: int
    """What the call may write, which may be less than it bid. 0 if it may not start."""
    balances: list[Balance]
    blocked_by: Limit | None = None
    temporary: bool = False
    """Only running calls are in the way, and they mostly use less than they hold."""


def judge(bid: Bid, balances: list[Balance]) -> Verdict:
    allowed: float = bid.output_tokens
    for balance in balances:
        allowed = min(allowed, bid.affordable_output(balance.limit, balance.limit.amount - balance.spent))
        if allowed < min(bid.output_tokens, SHORTEST_REPLY):
            return Verdict(0, balances, balance.limit)
    for balance in balances:
        needed = int(allowed)
        if balance.held > _ROUNDING_ERROR:  # a call that may overrun the rest goes alone, so that only one can
            needed += bid.overrun - bid.own_overrun
        if bid.affordable_output(balance.limit, balance.limit.amount - balance.spent - balance.held) < needed:
            return Verdict(0, balances, balance.limit, temporary=True)
    return Verdict(int(allowed), balances)


def refusal(bid: Bid, balance: Balance, zone: tzinfo, fixed_tokens: int = 0) -> str:
    """Says why a call does not fit a balance: it is used up, or this request is too large for the rest.

    `fixed_tokens` are those of the prompt that no shorter message or new conversation would save.
    """
    limit = balance.limit
    left = limit.amount - balance.spent
    short = structs.replace(bid, input_tokens=min(bid.input_tokens, max(fixed_tokens + _SHORT_MESSAGE, _SHORT_PROMPT)))
    if left <= 0 or (balance.nearly_spent and not _fits(structs.replace(short, fees=0), limit, left)):
        return used_up(limit, bid.hour, zone)
    reason = _TOO_LARGE[limit.holder]
    if _fits(bid, limit, limit.amount):  # otherwise waiting would not help
        reason += " " + _returns(limit, bid.hour, zone)
    return reason + " " + _ASK_FOR_LESS if _fits(short, limit, left) else reason


def _fits(bid: Bid, limit: Limit, left: float) -> bool:
    return bid.affordable_output(limit, left) >= min(bid.output_tokens, SHORTEST_REPLY)


def used_up(limit: Limit, hour: int, zone: tzinfo) -> str:
    """Says that a limit is reached, and when it returns by the clock of the reader's zone."""
    return _USED_UP[limit.holder, limit.period] + " " + _returns(limit, hour, zone)


def _returns(limit: Limit, hour: int, zone: tzinfo) -> str:
    returns = datetime.fromtimestamp(limit.span(hour)[1] * 3600, zone)
    time = f"{returns:%H:%M} {zone}"
    date = returns.date()
    return notice(t"It resets at {time}.") if limit.period == "hour" else notice(t"It resets on {date} at {time}.")


def budget_alerts(verdict: Verdict, hour: int) -> Iterator[tuple[str, str]]:
    """All that the owners should know by now of the daemon's limits, oldest news first.

    Each alert has a name that is the same all through its period, so that it is sent once.
    """
    for balance in verdict.balances:
        limit = balance.limit
        if limit.holder != "daemon":
            continue
        percent = int(round(100 * balance.spent / limit.amount, 6)) if limit.amount else 100
        refused = verdict.blocked_by == limit and not verdict.temporary
        if percent < _WARN_AT_PERCENT and not refused:
            continue
        name = f"budget {limit.period} {limit.amount} {limit.span(hour)[0]}"
        used = _share_used(limit, percent)
        if percent >= _WARN_AT_PERCENT:
            yield f"{name} 80", used
        # A large request can be refused long before the end, which must not use up the alert for the end.
        if refused and percent < _NEARLY_ALL_PERCENT:
            yield f"{name} short", used + " " + notice("A request was refused that could have cost more than the rest.")
        elif refused:
            yield (
                f"{name} 100",
                join_notices(" ", [used, notice("Requests are being refused."), _returns(limit, hour, UTC)]),
            )


def _share_used(limit: Limit, percent: int) -> str:
    if limit.period == "hour":
        return notice(t"This bot has used {percent}% of its budget of {limit.amount:,.0f} tokens for the hour.")
    if limit.period == "day":
        return notice(t"This bot has used {percent}% of its budget of ${limit.amount:,.2f} for the day.")
    return notice(t"This bot has used {percent}% of its budget of ${limit.amount:,.2f} for the month.")
