"""What the gateway lends to plugins."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from sixgate.gateway.access.people import People
from sixgate.gateway.control import ControlHandler
from sixgate.gateway.events import Events
from sixgate.gateway.extend.parts import Command
from sixgate.gateway.http import Http
from sixgate.gateway.pipeline.models import Catalog
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.spending import Spending
from sixgate.gateway.tools.toolbox import Toolbox
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.loop import delegate
from sixgate.gateway.turn.state import Turn

if TYPE_CHECKING:
    from sixgate.gateway.config.load import Config

T = TypeVar("T")


class Host:
    """Filled in while the gateway is wired: a factory keeps it, and reads `people` or `commands` only later."""

    people: People
    engine: Engine

    def __init__(self, config: "Config", http: Http, store: Database, now: Callable[[], float]) -> None:
        self.config, self.http, self.store = config, http, store
        self.now = now
        """Unix time."""
        self.models = Catalog(config.models)
        self.spending = Spending(store, now)
        self.events = Events()
        self.tools = Toolbox()
        self.agents: dict[str, Profile] = {}
        self.commands: dict[str, Command] = {}
        self.controls: dict[str, ControlHandler] = {}
        """Endpoints of the private socket, by name. Add one at start, and reach it with `connect_to_daemon`."""

    def section(self, name: str, kind: type[T]) -> T:
        """A section that was declared in `sixgate_sections`, with its defaults if the config leaves it out."""
        return self.config.section(name, kind)

    async def delegate(self, turn: Turn, agent: str, task: str) -> str:
        """From within a tool, have another agent do a task, on the caller's rights and budget. Raises `Refused`."""
        return await delegate(self.engine, turn, self.agents[agent], task)
