"""The few things that `sixgate eval` asks of the real store, through the daemon if one is running."""

import base64
from argparse import Namespace
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

import msgspec
import trio
from msgspec import Struct

from sixgate.gateway import AdminCommand, Host
from sixgate.gateway.operating import Charge, Reservation, Rows, StoreLocked, Verdict, admin_lines, bill, reserve_call
from sixgate.plugins.evaluation.cases import Case
from sixgate.plugins.evaluation.recent import recent_cases
from sixgate.plugins.evaluation.records import CaseToRun
from sixgate.plugins.evaluation.results import Result
from sixgate.plugins.evaluation.service import Evaluation

_LOCKED_RETRY_SECONDS = 0.5


class Inputs(Struct, frozen=True):
    """What a run starts from."""

    saved: list[CaseToRun]
    recent: list[Case]
    rows: list[Rows]

    async def snapshot(self) -> AsyncIterator[Rows]:
        """The same rows for each config, so that they are compared fairly."""
        for page in self.rows:
            yield page


class _Ending(Struct, frozen=True):
    charges: Sequence[Charge]
    saved: Sequence[str]
    results: Sequence[Result]


async def fetch(config: str | None, *, saved: bool, recent: int) -> Inputs:
    """Read the store. If no daemon is running, it is held only while this lasts."""
    inputs = Inputs([], [], [])
    async with admin_lines(_FETCH, Namespace(config=config, saved=saved, recent=recent)) as lines:
        async for line in lines:
            part = _unpacked(line, Inputs)
            inputs.saved.extend(part.saved)
            inputs.recent.extend(part.recent)
            inputs.rows.extend(part.rows)
    return inputs


async def reserve(config: str | None, reservation: Reservation) -> Verdict:
    """Hold a call against the real budgets. With no daemon running, the store is opened for that moment."""
    while True:
        try:
            async with admin_lines(_RESERVE, Namespace(config=config, reservation=_packed(reservation))) as lines:
                verdicts = [_unpacked(line, Verdict) async for line in lines]
        except StoreLocked:  # a daemon is starting or stopping
            await trio.sleep(_LOCKED_RETRY_SECONDS)
        else:
            return verdicts[0]


async def finish(
    config: str | None, charges: Sequence[Charge], saved: Sequence[str], results: Sequence[Result]
) -> None:
    """Settle a run's last calls, and keep the results of the saved cases with these ids."""
    async with admin_lines(
        _FINISH, Namespace(config=config, ending=_packed(_Ending(charges, saved, results)))
    ) as lines:
        async for _ in lines:
            pass


async def _fetch(host: Host, args: Namespace) -> AsyncGenerator[str]:
    evaluation = host.shared(Evaluation)
    saved = await evaluation.saved() if args.saved else []
    recent = await recent_cases(host, args.recent) if args.recent else []
    yield _packed(Inputs(saved, recent, []))
    async for page in evaluation.snapshot():
        yield _packed(Inputs([], [], [page]))


async def _reserve(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield _packed(await reserve_call(host, _unpacked(args.reservation, Reservation)))


async def _finish(host: Host, args: Namespace) -> AsyncGenerator[str]:
    ending = _unpacked(args.ending, _Ending)
    await bill(host, ending.charges)
    if ending.saved:
        await host.shared(Evaluation).record(ending.saved, ending.results)
    yield "Done."


def _packed(value: Struct) -> str:
    return base64.b64encode(msgspec.msgpack.encode(value)).decode()


def _unpacked[T](line: str, kind: type[T]) -> T:
    return msgspec.msgpack.decode(base64.b64decode(line), type=kind)


_FETCH = AdminCommand("eval-fetch", "", _fetch)
_RESERVE = AdminCommand("eval-reserve", "", _reserve)
_FINISH = AdminCommand("eval-finish", "", _finish)
COMMANDS = [_FETCH, _RESERVE, _FINISH]
