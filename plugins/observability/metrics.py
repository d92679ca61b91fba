"""`/metrics`, for Prometheus. No label names a person or a chat."""

import trio

from sixgate.gateway import Daemon, Host, HttpRequest, HttpResponse
from sixgate.plugins.observability.counts import Counts
lazy from sixgate.plugins.observability.scrape import scrape


class Metrics:
    """Counts from the daemon's start, and answers scrapes."""

    def __init__(self, host: Host, gateway: Daemon) -> None:
        self._host, self._gateway = host, gateway
        host.routes.add("GET", "/metrics", self._scrape)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        if "metrics" not in self._gateway.kept:
            self._gateway.kept["metrics"] = Counts(self._host.events)
        task_status.started()

    async def _scrape(self, request: HttpRequest) -> HttpResponse:
        counts = self._gateway.kept.get("metrics")
        if counts is None:
            return HttpResponse(503)
        text = await scrape(self._host, self._gateway, counts)
        return HttpResponse(200, text, {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})
