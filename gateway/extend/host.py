"""What the gateway lends to plugins."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from sixgate.gateway.control import ControlHandler
from sixgate.gateway.events import Events
from sixgate.gateway.extend.parts import Command
from sixgate.gateway.http import Http
from sixgate.gateway.pipeline.models import Catalog
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.store.database import Database
from sixgate.gateway.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from sixgate.gateway.config.load import Config

T = TypeVar("T")


@dataclass(kw_only=True)
class Host:
    """Filled in while the gateway is wired: keep it in a factory, and read `agents` or `commands` only later."""

    config: "Config"
    http: Http
    store: Database
    now: Callable[[], float]
    """Unix time."""
    models: Catalog
    events: Events = field(default_factory=Events)
    tools: Toolbox = field(default_factory=Toolbox)
    agents: dict[str, Profile] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    controls: dict[str, ControlHandler] = field(default_factory=dict)
    """Endpoints of the private socket, by name. Add one in a factory, and reach it with `connect_to_daemon`."""

    def section(self, name: str, kind: type[T]) -> T:
        """A section that was declared in `sixgate_sections`, with its defaults if the config leaves it out."""
        return self.config.section(name, kind)
