"""What sandboxes may spend, and putting each of their calls on the real bill."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import trio
from msgspec import Struct, structs

from sixgate.gateway.bus.meter import StoredMeter
from sixgate.gateway.bus.turns import OWN_SENDER
from sixgate.gateway.bus.writes import Writes
from sixgate.gateway.extend.host import Host
from sixgate.gateway.store import ledger
from sixgate.gateway.turn.reservations import OverBudget
from sixgate.gateway.values.budgets import SHORTEST_REPLY, Bid, CallResult, Limit, Source, Verdict
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.models import Usage

_RESERVE_SECONDS = 60


class Charge(Struct, frozen=True):
    """One paid call that a sandbox made."""

    bid: Bid
    used: Usage
    seconds: float
    result: CallResult


class Reservation(Struct, frozen=True):
    """A call that a sandbox is about to make, and those that have ended since it last asked."""

    bid: Bid
    limits: list[Limit]
    charges: list[Charge]


@dataclass
class SpendingCap:
    """The most that some sandboxes may spend together. The cap on tokens holds for a model with no known price too."""

    usd: float
    tokens: float
    reserve: Callable[[Reservation], Awaitable[Verdict]]
    """Runs `reserve_call` where the real store is, so that live traffic and sandboxes share the budgets."""
    spent_usd: float = 0
    spent_tokens: int = 0
    reached: bool = False
    """A call was refused because of it."""
    unpriced: bool = False
    """A model with no known price was called, so `spent_usd` is too low."""
    charges: list[Charge] = field(default_factory=list)
    """The calls that are still only reserved on the real bill. Pass them to `bill` at the end."""
    held: list[Bid] = field(default_factory=list)
    """The calls that are running."""
    reserving: trio.Lock = field(default_factory=trio.Lock)
    """One call reserves at a time, since that may have to open the store."""

    def fitted(self, bid: Bid) -> Bid:
        """The bid, with no more output than is left to pay for. Raises `OverBudget`."""
        usd = self.usd - self.spent_usd - sum(each.usd for each in self.held)
        tokens = self.tokens - self.spent_tokens - sum(each.tokens for each in self.held)
        output = min(
            bid.output_tokens,
            bid.affordable_output(Limit("daemon", "day", self.usd), usd),
            bid.affordable_output(Limit("daemon", "hour", self.tokens), tokens),
        )
        if output < min(bid.output_tokens, SHORTEST_REPLY):
            self.reached = True
            raise OverBudget("The run has reached its cap on spend.")
        return structs.replace(bid, output_tokens=int(output))


class CappedMeter:
    """Counts a sandbox's turn against the cap, and against the bot's and the agent's budgets but no person's."""

    def __init__(self, cap: SpendingCap) -> None:
        self._cap = cap

    async def reserve(self, bid: Bid, limits: list[Limit]) -> Verdict:
        cap = self._cap
        shared_limits = [each for each in limits if each.holder in ("daemon", "agent")]
        async with cap.reserving:
            bid = cap.fitted(bid)
            reservation = Reservation(_as_own(bid), shared_limits, cap.charges)
            cap.charges = []  # if they are lost on the way, what they had reserved counts as spent
            with trio.move_on_after(_RESERVE_SECONDS, shield=True):
                verdict = await cap.reserve(reservation)
                if verdict.blocked_by is None:
                    cap.held.append(structs.replace(bid, output_tokens=verdict.output_tokens))
                return verdict
        raise SixgateError("the store did not answer, so the budgets could not be checked")

    def settle(self, held: Bid, used: Usage, seconds: float = 0, result: CallResult = "answered") -> None:
        cap = self._cap
        if held in cap.held:
            cap.held.remove(held)
        cap.spent_usd += held.model.cost(used)
        cap.spent_tokens += used.total
        cap.unpriced |= held.model.price is None
        cap.charges.append(Charge(_as_own(held), used, seconds, result))


def _as_own(bid: Bid) -> Bid:
    """So that no person, chat or group pays."""
    return structs.replace(bid, sender=OWN_SENDER, source=Source())


async def reserve_call(host: Host, reservation: Reservation) -> Verdict:
    """Settle a sandbox's earlier calls in the real usage, and hold its next one there if the budgets allow."""
    meter = StoredMeter(Writes(host.store), host.node.id, host.people.permissions.links, durable=True)
    for charge in reservation.charges:
        meter.settle(charge.bid, charge.used, charge.seconds, charge.result)
    return await meter.reserve(reservation.bid, reservation.limits)


async def bill(host: Host, charges: Sequence[Charge]) -> None:
    """Replace what a sandbox's last calls had reserved by what they used."""
    for charge in charges:
        await host.store.persist(ledger.settle, host.node.id, charge.bid, charge.used, charge.seconds, charge.result)
