"""The CPU that each feature costs, through each interface, on each store: `python -m bench.features`."""

import argparse
import asyncio
import ctypes
import itertools
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.drivers import ChatStage, HttpStage, MessagesStage, PythonStage, ResponsesStage
from bench.platforms import PLATFORMS
from bench.workloads import API, CHAT, FEATURES, Plain
from tests.postgres import Cluster, programs
from tests.stage import Stage, staged

EXE = str(Path(sys.executable).with_name("sixgate"))
INTERFACES = {name: (ChatStage, platform) for name, platform in PLATFORMS.items()} | {
    "completions": (HttpStage, PLATFORMS["telegram"]),
    "responses": (ResponsesStage, PLATFORMS["telegram"]),
    "messages": (MessagesStage, PLATFORMS["telegram"]),
    "python": (PythonStage, PLATFORMS["telegram"]),
}
USERS = itertools.count(2000)
SETTINGS = """
    agents.default.loops.enabled = false
    agents.helper.model = "rig/rig"
    permissions.levels.user = { tools = ["*"], context_tokens = 100000, output_tokens = 100000 }
"""


def cpu_seconds(stage: Stage) -> float:
    """Of the process and the forks that parsed files. Its own clock is read, since psutil counts in steps of 10 ms."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(stage.process.pid, ctypes.byref(clock))
    ended = 0.0
    for process in stage.tree():
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            ended += times.children_user + times.children_system
    return time.clock_gettime(clock.value) + ended


async def cpu_when_idle(stage: Stage, seconds: float = 0.03) -> float:
    """Waits for the work that follows a reply, such as indexing it, so that this counts too."""
    while True:
        before = cpu_seconds(stage)
        await asyncio.sleep(seconds)
        if cpu_seconds(stage) - before < seconds / 50:
            return before


async def timed(feature: Plain, chats: int, rounds: int) -> float:
    """Milliseconds of CPU for one use of the feature, by new users."""
    stage = feature.stage
    users = list(itertools.islice(USERS, chats))
    await stage.platform.meet(users)
    stage.model.script = feature.model

    async def repeat(user: int) -> None:
        for _ in range(rounds):
            await feature.act(user)

    try:
        async with asyncio.timeout(120):
            await asyncio.gather(*map(feature.prepare, users))
            before = await cpu_when_idle(stage)
            await asyncio.gather(*map(repeat, users))
            return (await cpu_when_idle(stage) - before) / chats / rounds * 1000
    except TimeoutError as error:
        error.add_note(f"{type(feature).__name__}: {stage.transcript(users[0])[-500:]}\n{stage.log()[-1500:]}")
        raise


async def measure(interface: str, url: str | None, cases: list[tuple[str, int]]) -> dict[tuple[str, int], float]:
    """The figures of features at given sizes, from one daemon."""
    async with staged("sixgate", EXE, *INTERFACES[interface]) as stage:
        features = {(name, size): FEATURES[name](stage, size) for name, size in cases}
        rules = [f"{{ pattern = '^flow{size} ', agent = 'flow{size}' }}" for name, size in cases if name == "workflow"]
        stage.configure(f"delegation.rules = [{{ pattern = '^delegate', agent = 'helper' }}, {', '.join(rules)}]")
        stage.configure(SETTINGS + (f"store.url = '{url}'" if url else ""))
        for feature in features.values():
            stage.configure(feature.settings())
        await stage.ready()
        await cpu_when_idle(stage, 0.3)

        figures = {}
        for (name, size), feature in features.items():
            if not any(name == measured for measured, _ in figures):
                await timed(feature, chats=1, rounds=1)  # the first use imports and compiles
            figures[name, size] = round(await timed(feature, feature.chats, feature.rounds[size]), 2)
        return figures


def by_daemon(names: list[str], sizes: list[int]) -> list[list[tuple[str, int]]]:
    """The features and sizes, in groups that can share a daemon."""
    groups: dict[str, list[tuple[str, int]]] = {}
    for name, size in itertools.product(names, sizes):
        groups.setdefault(FEATURES[name].daemon(size), []).append((name, size))
    return list(groups.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interfaces", nargs="+", choices=list(INTERFACES), default=[*CHAT, *API, "python"])
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"])
    parser.add_argument("--sizes", nargs="+", type=int, choices=[1, 10], default=[1, 10])
    parser.add_argument("--only", nargs="+", choices=list(FEATURES), default=list(FEATURES))
    args = parser.parse_args()
    cluster = Cluster(programs()) if "postgresql" in args.stores else None
    try:
        for store, interface in itertools.product(args.stores, args.interfaces):
            names = [name for name in args.only if interface in (FEATURES[name].interfaces or INTERFACES)]
            figures = {}
            for cases in by_daemon(names, args.sizes):
                url = cluster.new_database() if store == "postgresql" else None
                figures |= asyncio.run(measure(interface, url, cases))
            for size in args.sizes:
                row = {name: figures[name, size] for name in names}
                print(json.dumps({"interface": interface, "store": store, "size": size} | row), flush=True)
    finally:
        if cluster:
            cluster.remove()


if __name__ == "__main__":
    main()
