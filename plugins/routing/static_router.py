"""The model that the config names, then its fallbacks in order."""

from sixgate.gateway import AUTO, Host, Route, RouteQuery, Turn


class StaticRouter:
    def __init__(self, host: Host) -> None:
        self._models = host.models

    async def route(self, turn: Turn, query: RouteQuery) -> Route | None:
        for model in (query.wanted, *query.fallbacks):
            if model != AUTO and model not in query.failed:
                return Route(self._models.require(model), "the chosen model" if model == query.wanted else "a fallback")
        return None
