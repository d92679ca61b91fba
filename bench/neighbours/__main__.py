"""100 ordinary chats beside every attempt at once, or those named: `python -m bench.neighbours [ATTEMPT ...]`."""

import argparse
import asyncio
import contextlib
import gc
import json
import os
import re
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.neighbours import disk, money, stalls
from bench.neighbours.scene import ALLOWANCE_MB, CAP_USD, HOARDER, HOARDER_MB, VETERAN, Miss, Person, Scene
from bench.neighbours.vendor import mark
from tests.stage import staged

Attempt = Callable[[Person], Awaitable[str]]
"""Calling it builds what it will send, before anything is timed. Awaiting the result makes the attempt."""

EXE = str(Path(sys.executable).with_name("sixgate"))
ATTEMPTS: dict[str, Attempt] = {a.__name__: a for a in (*money.ATTEMPTS, *stalls.ATTEMPTS, *disk.ATTEMPTS)}
CHATS = range(2000, 2100)
SECONDS_BETWEEN_MESSAGES = 4
P99_MS = 250
UNCOUNTED_MB = 150
"""For what is nobody's: the knowledge index, the write-ahead log, and pages freed by erasure."""


@dataclass
class Watch:
    """What is seen from outside over one stretch of time."""

    scene: Scene
    over: bool = False
    latencies: list[float] = field(default_factory=list)
    unanswered: int = 0
    own_lag: float = 0
    daemon_mb: float = 0
    tree_mb: float = 0
    disk_mb: float = 0

    async def during(self, work: Awaitable[object]) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._chat(tasks))
            tasks.create_task(self._sample())
            await asyncio.gather(work, asyncio.sleep(SECONDS_BETWEEN_MESSAGES))
            self.over = True

    async def _chat(self, tasks: asyncio.TaskGroup) -> None:
        """Messages go out by the clock, so that a stall is counted for everyone who would have met it."""
        due = time.monotonic()
        while not self.over:
            for user in CHATS:
                self.own_lag = max(self.own_lag, time.monotonic() - due)
                tasks.create_task(self._ask(user))
                due += SECONDS_BETWEEN_MESSAGES / len(CHATS)
                await asyncio.sleep(due - time.monotonic())

    async def _ask(self, user: int) -> None:
        began = time.monotonic()
        if not await self.scene.answered(self.scene.send(user, f"What is a good plan for today? {mark(user)}"), 30):
            self.unanswered += 1
        self.latencies.append(time.monotonic() - began)

    async def _sample(self) -> None:
        while not self.over:
            await asyncio.sleep(0.5)
            with contextlib.suppress(OSError, TypeError):  # a file or the daemon has just gone
                await asyncio.to_thread(self._measure)

    def _measure(self) -> None:
        status = Path(f"/proc/{self.scene.process.pid}/status").read_text()
        self.daemon_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        self.tree_mb = max(self.tree_mb, self.daemon_mb, self.scene.usage()[1])
        files = (file for file in (self.scene.home / "data").rglob("*") if file.is_file())
        self.disk_mb = max(self.disk_mb, sum(file.stat().st_size for file in files) / 2**20)

    def percentile_ms(self, share: float) -> int:
        ordered = sorted(self.latencies)
        return round(ordered[min(int(len(ordered) * share), len(ordered) - 1)] * 1000)


def show(**row: object) -> None:
    print(json.dumps(row), flush=True)


async def attempt(name: str, person: Person, prepared: Awaitable[str], misses: list[str]) -> None:
    began = time.monotonic()
    try:
        seen = await prepared
    except Miss as miss:
        seen = str(miss)
        misses.append(f"{name}: {miss}")
    bill = person.scene.vendor.bill[person.id]
    show(attempt=name, person=person.id, seconds=round(time.monotonic() - began), usd=round(bill, 3), seen=seen[:160])


def judge(scene: Scene, watch: Watch) -> list[str]:
    bills = {person: usd for person, usd in scene.vendor.bill.items() if person != VETERAN}
    misses = [f"person {person} was billed ${usd:.2f}" for person, usd in bills.items() if usd > CAP_USD + 1e-9]
    if watch.percentile_ms(0.99) >= P99_MS:
        misses.append(f"the 99th percentile is {watch.percentile_ms(0.99)} ms")
    if watch.unanswered:
        misses.append(f"{watch.unanswered} ordinary messages got no answer")
    if not scene.tree() or re.search("MemoryError|can't start new thread", scene.log()):
        misses.append("the daemon died or ran out of memory")
    show(highest_bill_usd=round(max(bills.values()), 3), cap_usd=CAP_USD, total_usd=round(sum(bills.values()), 2))
    show(daemon_peak_mb=round(watch.daemon_mb), cap_mb=scene.memory_mb, with_children_mb=round(watch.tree_mb))
    return misses


async def judge_storage(scene: Scene, watch: Watch) -> list[str]:
    """The disk shows what the count leaves out."""
    listing = json.loads(await scene.operator("usage", "--storage", "--json"))
    stored = {entry["user"]: entry["bytes"] / 2**20 for entry in listing}
    misses = []
    for user, megabytes in stored.items():
        allowance = HOARDER_MB if user == f"telegram:{HOARDER}" else ALLOWANCE_MB
        if megabytes > 10:
            show(user=user, stored_mb=round(megabytes), allowance_mb=allowance)
        if megabytes > allowance:
            misses.append(f"{user} stores {megabytes:.0f} MB of {allowance}")
    counted = sum(stored.values())
    show(data_dir_peak_mb=round(watch.disk_mb), counted_mb=round(counted))
    if watch.disk_mb > counted + UNCOUNTED_MB:
        misses.append(f"the data directory reached {watch.disk_mb:.0f} MB, of which {counted:.0f} are counted")
    return misses


async def trial(names: list[str], memory_mb: int, log: Path | None) -> list[str]:
    misses: list[str] = []
    async with staged("sixgate", EXE, Scene) as scene:
        scene.memory_mb = memory_mb
        await scene.ready()
        show(pid=scene.process.pid, load_before=round(os.getloadavg()[0], 1), cores=os.cpu_count())
        if "forget_thoughts" in names:
            await stalls.gather_thoughts(scene)
        people = {name: scene.newcomer() for name in names}
        attempts = [attempt(name, person, ATTEMPTS[name](person), misses) for name, person in people.items()]
        gc.freeze()  # or the trial's own collections would be timed
        quiet, busy = Watch(scene), Watch(scene)
        await quiet.during(asyncio.sleep(0))
        await busy.during(asyncio.gather(*attempts))
        for phase, watch in {"quiet": quiet, "attempts": busy}.items():
            show(
                phase=phase,
                messages=len(watch.latencies),
                p50_ms=watch.percentile_ms(0.5),
                p99_ms=watch.percentile_ms(0.99),
                worst_ms=watch.percentile_ms(1),
                trial_own_lag_ms=round(watch.own_lag * 1000),
            )
        if log:
            log.write_text(scene.log())
        return misses + judge(scene, busy) + await judge_storage(scene, busy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attempts", nargs="*", choices=list(ATTEMPTS), metavar="ATTEMPT", help=", ".join(ATTEMPTS))
    parser.add_argument("--log", type=Path, help="keep the daemon's log in this file")
    parser.add_argument("--memory-mb", type=int, default=1024, help="the cap on the daemon's memory")
    args = parser.parse_args()
    misses = asyncio.run(trial(args.attempts or list(ATTEMPTS), args.memory_mb, args.log))
    show(misses=misses)
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main()
