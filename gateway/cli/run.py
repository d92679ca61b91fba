"""`sixgate run`."""

import argparse
import gc
import logging
import os
import resource
import signal
import sys
from contextlib import suppress

import trio

from sixgate.gateway.app.gateway import Gateway
from sixgate.gateway.cli import logs
from sixgate.gateway.cli.notify import Notifier
from sixgate.gateway.extend.config import load_config
from sixgate.gateway.values.errors import SixgateError

log = logging.getLogger(__name__)


async def run(args: argparse.Namespace) -> int:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        # aiohttp keeps only its hooks in these lists, and their compiled version would bring in the C++ runtime.
        os.environ.setdefault("FROZENLIST_NO_EXTENSIONS", "1")
        config = load_config(args.config)
        logs.configure(config.gateway)
        gateway, systemd, ready = Gateway(config), Notifier(os.environ), trio.Event()
        _allow_many_connections()
        # The store's thread must win the interpreter's lock back after each statement, by default within 5 ms.
        sys.setswitchinterval(0.0005)

        async def obey_signals() -> None:
            async for number in signals:
                if number == signal.SIGHUP:
                    nursery.start_soon(reload)
                else:
                    log.info("%s: stopping", signal.Signals(number).name)
                    systemd.send("STOPPING=1")
                    gateway.stop() if ready.is_set() else nursery.cancel_scope.cancel()

        async def reload() -> None:
            await ready.wait()
            systemd.reloading()
            try:
                await gateway.reload()
            except Exception as error:
                log.error("the config stays as it was: %s", error, exc_info=not isinstance(error, SixgateError))
            systemd.send("READY=1")

        async def serve(task_status: trio.TaskStatus[None]) -> None:
            await gateway.run(task_status)
            nursery.cancel_scope.cancel()

        gateway.on_reload = lambda config: logs.configure(config.gateway)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(obey_signals)
            nursery.start_soon(logs.log_events, gateway.host.events)
            await nursery.start(serve)
            ready.set()
            _spare_the_collector()
            systemd.send("READY=1")
            log.info("ready, with data in %s", config.data_dir)
            await systemd.report(gateway)
    return 0


def _allow_many_connections() -> None:
    """A thousand model calls at once need more than the usual soft limit of 1,024 descriptors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else min(hard, 65536)), hard))


def _spare_the_collector() -> None:
    """What was loaded at start lives for good, and most of a turn's objects are freed without the collector."""
    gc.freeze()
    gc.set_threshold(20_000)
