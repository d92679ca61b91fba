"""Telling the owners of a model or a channel that stays down, and of tools that a model has no room for."""

import trio

from sixgate.gateway import Daemon, Host, notice

_LOOK_SECONDS = 30


class Alerts:
    def __init__(self, host: Host, gateway: Daemon, after_seconds: float) -> None:
        self._host, self._gateway, self._after = host, gateway, after_seconds
        self._down_since: dict[str, float] = {}
        self._told: set[tuple[str, str]] = set()
        self._told_of_tools: set[str] = set()

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        while True:
            await trio.sleep(_LOOK_SECONDS)
            if self._gateway.host is self._host and self._gateway.status().status != "stopping":
                await self._look()
                await self._tell_of_tools()

    async def _tell_of_tools(self) -> None:
        for problem in set(self._host.turns.engine.tools_left_out.values()) - self._told_of_tools:
            if await self._host.post.tell_owners(problem, once=str(problem)):
                self._told_of_tools.add(problem)

    async def _look(self) -> None:
        host, now = self._host, self._host.now()
        unwell = [name for name, state in self._gateway.status().channels.items() if state not in ("ok", "standby")]
        self._down_since = {name: self._down_since.get(name, now) for name in unwell}
        down = {("channel", name): now - since for name, since in self._down_since.items()}
        down |= {("model", name): seconds for name, seconds in host.turns.engine.health.down().items()}
        news = [_works_again(*what) for what in self._told - down.keys()]
        self._told &= down.keys()
        for what in down.keys() - self._told:
            if down[what] >= self._after:
                news.append(_keeps_failing(*what))
                self._told.add(what)
        for text in news:
            # Named by the hour, so that several daemons, or something that comes and goes, send few messages.
            await host.post.tell_owners(text, once=f"{text} {now // 3600}")


def _keeps_failing(kind: str, name: str) -> str:
    if kind == "channel":
        return notice(t"The channel `{name}` keeps failing; `sixgate doctor` and the log say why.")
    return notice(t"The model `{name}` keeps failing; `sixgate doctor` and the log say why.")


def _works_again(kind: str, name: str) -> str:
    if kind == "channel":
        return notice(t"The channel `{name}` works again.")
    return notice(t"The model `{name}` works again.")
