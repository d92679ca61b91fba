"""What a plugin can add to the web console."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sixgate.gateway.net.http import HttpRequest, HttpResponse
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.rights import Rights
lazy from sixgate.gateway.extend.web import ApiError


@dataclass(frozen=True)
class Viewer:
    """Who is logged in to the console, and what they may do at this moment."""

    person: str
    """As `platform:id`. Someone who logged in through `sixgate console` is `console:owner`."""
    name: str
    session: SessionKey
    """The private chat in which their rights are worked out."""
    rights: Rights

    @property
    def is_owner(self) -> bool:
        """Whether their level is `owner`."""
        return self.rights.level == "owner"


@dataclass(frozen=True)
class ConsoleRequest:
    """A request to a console page, from a viewer who may see that page."""

    viewer: Viewer
    query: Mapping[str, str]
    form: Mapping[str, str]
    """The fields of the form that an action was sent from."""
    http: HttpRequest

    def parse[T](self, kind: type[T]) -> T:
        """The query and the form as a `msgspec.Struct`. Blank fields are left out. Raises `ApiError`."""
        fields = {name: value for name, value in {**self.query, **self.form}.items() if value}
        try:
            return msgspec.convert(fields, kind, strict=False)
        except msgspec.ValidationError as error:
            raise ApiError(400, f"That cannot be used: {error}.") from None


@dataclass(frozen=True)
class ConsoleView:
    """A Jinja template to show in the console's frame, with its variables."""

    template: str
    context: Mapping[str, object] = field(default_factory=dict)
    title: str = ""
    """The heading, if it is not the page's title."""


@dataclass(frozen=True)
class ActionResult:
    """What an action did. The viewer sees `message`, and the audit log gets `subject` and `detail`."""

    message: str
    subject: str = ""
    detail: str = ""
    audit: bool = True
    """False if the work has already written its own entry, under the viewer's name."""
    redirect: str = ""
    """A path of the console to go to. Without one, the view is brought up to date in place."""


def _is_owner(viewer: Viewer) -> bool:
    return viewer.is_owner


@dataclass(frozen=True, kw_only=True)
class ConsolePage:
    """An entry in the console's menu, with the views and actions behind it.

    A handler that raises `Refused`, `ApiError` or another `SixgateError` has its message shown to the viewer.
    """

    name: str
    """The page is at `/console/NAME`."""
    title: str
    folder: Path
    """Holds the page's `templates` folder, and any `static` folder, whose files anyone may fetch."""
    views: Mapping[str, Callable[..., Awaitable[ConsoleView | HttpResponse]]]
    """By path within the page, as `""` or `"{id}"`. Each takes a `ConsoleRequest` and its path's names, as text."""
    actions: Mapping[str, Callable[[ConsoleRequest], Awaitable[ActionResult | HttpResponse]]] = field(
        default_factory=dict
    )
    """What the page's forms can do, by name."""
    allows: Callable[[Viewer], bool] = _is_owner
    """Who may use the page, which is checked at each request. By default only owners may."""
    waiting: Callable[[Viewer], Awaitable[int]] | None = None
    """Counts what waits for this viewer, for the menu. It is called every few seconds."""
    order: int = 100
    """Its place in the menu, lowest first. The bundled pages have 10 to 95."""
    assets: tuple[str, ...] = ()
    """The `.css` and `.js` files in `static` that its views load."""
    section_of: str = ""
    """The name of a page, such as "inbox", in which this one's first view is shown and its count is added.

    It goes above that page's own view if its `order` is lower, and its `assets` are not loaded there. For a viewer who
    cannot use that page, it has an entry of its own in the menu.
    """
