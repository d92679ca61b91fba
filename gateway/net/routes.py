"""Which handler serves which path of a listener."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from sixgate.gateway.net.http import HttpRequest, HttpResponse
from sixgate.gateway.values.errors import ConfigError

RouteHandler = Callable[..., Awaitable[HttpResponse]]


class Routes:
    """The paths of one listener. The first that matches serves a request, so a path that it would hide is refused."""

    def __init__(self, prepare: Callable[[Routes], object] | None = None) -> None:
        self._prepare = prepare
        self._paths: dict[str, tuple[re.Pattern[str], dict[str, RouteHandler]]] = {}
        self._reserved: dict[str, Routes] = {}

    def __bool__(self) -> bool:
        return bool(self._paths or self._reserved)

    def add(self, method: str, path: str, handler: RouteHandler) -> None:
        """The handler is given the request, and each `{name}` in the path as a keyword. Call this from a factory.

        A special case such as `/notes/latest` has to be added before `/notes/{id}`. Raises `ConfigError`.
        """
        method = method.upper()
        if not path.startswith("/") or "?" in path:
            raise ConfigError(f"no request can reach {method} {path}; a path starts with / and has no query")
        for prefix in self._reserved:
            _check_outside(path, prefix)
        if path not in self._paths:
            self._check_not_shadowed(path)
            self._paths[path] = (_pattern(path), {})
        _, handlers = self._paths[path]
        if handlers.setdefault(method, handler) is not handler:
            raise ConfigError(f"{method} {path} is already served by something else")

    def reserve(self, prefix: str, prepare: Callable[[Routes], object] | None = None) -> Routes:
        """Claim every path that starts with `prefix`. Add them, written in full, to the `Routes` that this returns.

        Or leave that to `prepare`, which is called with those `Routes` when the first request for them arrives.
        """
        for path in (*self._paths, *self._reserved):
            _check_outside(path, prefix)
        self._reserved[prefix] = Routes(prepare)
        return self._reserved[prefix]

    async def handle(self, request: HttpRequest) -> HttpResponse:
        """Call the handler of a request, or answer 404 or 405."""
        if self._prepare:
            self._prepare(self)
            self._prepare = None
        path = request.url.partition("?")[0]
        for prefix, routes in self._reserved.items():
            if path.startswith(prefix):
                return await routes.handle(request)
        for pattern, handlers in self._paths.values():
            if found := pattern.fullmatch(path):
                if request.method not in handlers:
                    return HttpResponse(405, b"method not allowed\n", {"Allow": ", ".join(handlers)})
                values = {name: unquote(value) for name, value in found.groupdict().items()}
                return await handlers[request.method](request, **values)
        return HttpResponse(404, b"not found\n")

    def _check_not_shadowed(self, path: str) -> None:
        for earlier in self._paths:
            is_special_case = _covers(path, earlier) and not _covers(earlier, path)
            if _overlap(path, earlier) and not is_special_case:
                raise ConfigError(f"the route {path} would be shadowed by {earlier}; give it another path")


def _check_outside(path: str, prefix: str) -> None:
    if path.startswith(prefix):
        raise ConfigError(f"the route {path} would be shadowed, as all of {prefix} is taken; give it another path")


def _pattern(path: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(path)))


def _covers(path: str, other: str) -> bool:
    """Whether `path` matches every request that `other` does. Only a placeholder matches the text of a placeholder."""
    return _pattern(path).fullmatch(other) is not None


def _overlap(path: str, other: str) -> bool:
    """Whether some request matches both."""
    if path.count("/") != other.count("/"):
        return False
    segments = zip(path.split("/"), other.split("/"), strict=True)
    return all(_covers(one, two) or _covers(two, one) for one, two in segments)
