"""The console's routes.

A browser cannot put a header on a navigation, so any view first answers with an empty shell. The shell's script asks
for the same address again with the login's token, and gets the view, rendered here.
"""

import logging
import mimetypes
import re
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import parse_qsl

import msgspec
import trio

from sixgate.channels.console.guard import Guard
from sixgate.channels.console.menu import Menu
from sixgate.gateway import (
    ApiError,
    AuditEntry,
    ConfigError,
    ConsolePage,
    ConsoleRequest,
    Host,
    HttpRequest,
    HttpResponse,
    Routes,
    SixgateError,
    StoreError,
    Viewer,
)
lazy from sixgate.channels.console.rendering import Renderer

log = logging.getLogger(__name__)

type Handler = Callable[..., Awaitable[HttpResponse]]

_FOLDER = Path(__file__).parent
_PAGE_NAME = re.compile(r"(?!(actions|static|login|logout|menu)$)[a-z0-9][a-z0-9_-]*")
_LINK_TOKEN = re.compile(r"(?<=/console/#login/)\w+")
_VIEW_SECONDS = 15
_SECTION_SECONDS = 3
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types console",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site:
    """Serves the pages of all plugins under `/console/`."""

    def __init__(self, routes: Routes, guard: Guard, host: Host) -> None:
        self._guard = guard
        self._host = host
        offers = host.config.registry.named("sixgate_console_pages", host=host)
        pages: list[ConsolePage] = [offer.value for offer in offers.values()]
        self._menu = Menu(pages)
        self._routes = routes
        self._add("GET", "", self._home)
        self._add("GET", "menu", self._menu_alone)
        self._add("GET", "static/{name}", partial(_static, _FOLDER))
        self._add("POST", "login", self._log_in)
        self._add("POST", "logout", self._log_out)
        for page in pages:
            self._add_page(page)

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._host)

    def _add_page(self, page: ConsolePage) -> None:
        if not _PAGE_NAME.fullmatch(page.name):
            raise ConfigError(f"a console page cannot be named `{page.name}`; use another word, in lower case")
        if "" not in page.views:
            raise ConfigError(f'the console page `{page.name}` needs a view at "", for its entry in the menu')
        self._add("GET", f"static/{page.name}/{{name}}", partial(_static, page.folder))
        for path in page.views:
            self._add("GET", f"{page.name}/{path}".rstrip("/"), partial(self._view, page, path))
        for name in page.actions:
            self._add("POST", f"actions/{page.name}/{name}", partial(self._action, page, name))

    def _add(self, method: str, path: str, handler: Handler) -> None:
        self._routes.add(method, f"/console/{path}", partial(self._serve, handler))

    async def _serve(self, handler: Handler, request: HttpRequest, /, **names: str) -> HttpResponse:
        try:
            self._guard.check_site(request)
            response = await handler(request, **names)
        except Exception as error:
            status, message = self._explain(error)
            response = _json({"error": message}, status)
        return HttpResponse(response.status, response.body, {**response.headers, **_HEADERS})

    def _explain(self, error: Exception) -> tuple[int, str]:
        """The status and the words with which to answer a failure."""
        if not isinstance(error, SixgateError):
            log.error("A console page failed", exc_info=error)
            return 500, "Something went wrong. The daemon's log has the details."
        message = self._host.config.redact(str(error))
        if isinstance(error, ApiError):
            return error.status, message
        return 503 if isinstance(error, StoreError) else 400, message

    async def _log_in(self, request: HttpRequest) -> HttpResponse:
        return _json({"token": await self._guard.log_in(request)})

    async def _log_out(self, request: HttpRequest) -> HttpResponse:
        await self._guard.log_out(request)
        return _json({})

    async def _home(self, request: HttpRequest) -> HttpResponse:
        if "authorization" not in request.headers:
            return _shell()
        viewer = await self._guard.viewer(request)
        if pages := self._menu.pages_for(viewer):
            return await self._view(pages[0], "", request)
        return await self._problem(viewer, 403, "Your rights cover no page of the console.")

    async def _menu_alone(self, request: HttpRequest) -> HttpResponse:
        viewer = await self._guard.viewer(request)
        return _html(self._renderer.menu(await self._menu.entries(viewer)))

    async def _view(self, page: ConsolePage, path: str, http: HttpRequest, /, **names: str) -> HttpResponse:
        if "authorization" not in http.headers:
            return _shell()
        viewer = await self._guard.viewer(http)
        try:
            request = _request_to(page, viewer, http)
            with trio.move_on_after(_VIEW_SECONDS) as deadline:
                view = await page.views[path](request, **names)
            if deadline.cancelled_caught:
                raise ApiError(504, "This page took too long to load.")
            if isinstance(view, HttpResponse):
                return view
            parts = [(page.order, self._renderer.content(page, view, request))]
            if not path:
                parts += [
                    (each.order, await self._section(each, request)) for each in self._menu.sections(page, viewer)
                ]
            contents = [content for _, content in sorted(parts, key=lambda part: part[0])]
            return _html(self._renderer.view(page, view.title, contents, viewer, await self._menu.entries(viewer)))
        except Exception as error:
            return await self._problem(viewer, *self._explain(error))

    async def _section(self, page: ConsolePage, request: ConsoleRequest) -> str:
        """A page's first view, to show within another page. One that fails or hangs costs only itself."""
        try:
            with trio.move_on_after(_SECTION_SECONDS):
                view = await page.views[""](request)
                if isinstance(view, HttpResponse):
                    raise TypeError(f"the first view of the section {page.name} must give a ConsoleView")
                return self._renderer.content(page, view, request)
            return self._renderer.missing(page, "It took too long to load.")
        except Exception as error:
            return self._renderer.missing(page, self._explain(error)[1])

    async def _problem(self, viewer: Viewer, status: int, message: str) -> HttpResponse:
        return _html(self._renderer.problem(message, viewer, await self._menu.entries(viewer)), status)

    async def _action(self, page: ConsolePage, name: str, http: HttpRequest) -> HttpResponse:
        viewer = await self._guard.viewer(http)
        result = await page.actions[name](_request_to(page, viewer, http))
        if isinstance(result, HttpResponse):
            return result
        if result.audit:
            detail = f"{page.name}.{name} {result.detail}".rstrip()
            entry = AuditEntry(int(self._host.now()), viewer.person, "console", "acted", result.subject, detail)
            await self._host.people.audit.add(entry)
        return _json({"message": str(result.message), "redirect": result.redirect})


def _request_to(page: ConsolePage, viewer: Viewer, http: HttpRequest) -> ConsoleRequest:
    if not page.allows(viewer):
        raise ApiError(403, "Your rights do not cover this page.")
    is_form = http.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    form = _fields(http.body.decode(errors="replace")) if is_form else {}
    return ConsoleRequest(viewer, _fields(http.url.partition("?")[2]), form, http)


def _fields(encoded: str) -> dict[str, str]:
    # Browsers send a line break as CRLF, and PostgreSQL takes no NUL.
    pairs = parse_qsl(encoded, keep_blank_values=True)
    return {name: value.replace("\r\n", "\n").replace("\0", "") for name, value in pairs}


async def _static(folder: Path, request: HttpRequest, name: str) -> HttpResponse:
    file = next((file for file in folder.glob("static/*") if file.name == name and file.is_file()), None)
    if file is None:
        raise ApiError(404, "Not found.")
    kind = mimetypes.guess_file_type(file)[0] or "application/octet-stream"
    return HttpResponse(200, file.read_bytes(), {"Content-Type": f"{kind}; charset=utf-8"})


def _shell() -> HttpResponse:
    return _html((_FOLDER / "templates/shell.html").read_text(encoding="utf-8"))


def _html(text: str, status: int = 200) -> HttpResponse:
    # Somebody else's unused link can be among the messages shown, as an undelivered reply for one.
    text = _LINK_TOKEN.sub("hidden", text)
    return HttpResponse(status, text.encode(errors="replace"), {"Content-Type": "text/html; charset=utf-8"})


def _json(body: object, status: int = 200) -> HttpResponse:
    return HttpResponse(status, msgspec.json.encode(body), {"Content-Type": "application/json"})
