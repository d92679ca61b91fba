"""What all turns share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property

import trio

from sixgate.gateway.access.injection import Scanner
from sixgate.gateway.access.zones import TimeZones
from sixgate.gateway.pipeline.catalog import Catalog
from sixgate.gateway.pipeline.health import Health
from sixgate.gateway.pipeline.interceptor import INTERCEPTOR_METHODS, Interceptor
from sixgate.gateway.pipeline.parts import Approver, AttachmentReader, ContextSource, DelegationRule, overrides
from sixgate.gateway.pipeline.profile import Provider
from sixgate.gateway.pipeline.stages import ContextStrategy
from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.sessions.allowance import Allowance
from sixgate.gateway.store.file_store import FileStore
from sixgate.gateway.turn.overruns import Overruns
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.events import Events
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import Budget, SafetySettings
from sixgate.gateway.values.timing import within

STAGE_SECONDS = 10
"""The deadline for a plugin that only has to decide something."""


class StageFailed(SixgateError):
    """For the log: a stage that the turn cannot do without hung or raised."""


async def decided[T](role: str, stage: object, work: Awaitable[T], seconds: float = STAGE_SECONDS) -> T:
    """Await a plugin's decision. Raises `StageFailed`, with the plugin's name, if it is late or breaks."""
    try:
        return await within(seconds, work)
    except SixgateError:
        raise
    except trio.TooSlowError:
        raise StageFailed(f"the {role} {named(stage)} did not decide within {seconds:g} seconds") from None
    except Exception as error:
        raise StageFailed(f"the {role} {named(stage)} raised {loggable(error)}") from error


def named(part: object) -> str:
    return f"{type(part).__module__}.{type(part).__name__}"


@dataclass(frozen=True, kw_only=True)
class Engine:
    """The providers, plugins and settings that every turn runs on."""

    providers: dict[str, Provider] = field(default_factory=dict)
    models: Catalog
    health: Health = field(default_factory=Health)
    overruns: Overruns = field(default_factory=Overruns)
    strategies: dict[str, ContextStrategy] = field(default_factory=dict)
    context: list[ContextSource] = field(default_factory=list)
    readers: list[AttachmentReader] = field(default_factory=list)
    scanners: list[Scanner] = field(default_factory=list)
    approvers: list[Approver] = field(default_factory=list)
    delegation_rules: list[DelegationRule] = field(default_factory=list)
    interceptors: list[Interceptor] = field(default_factory=list)
    provider_tools: list[Tool] = field(default_factory=list)
    """Stand-ins for the tools that providers run themselves, for approvers to rule on."""
    tools_left_out: dict[tuple[str, str], str] = field(default_factory=dict)
    """By agent and model, what to tell the operator of tools that did not fit the window."""
    budget: Budget
    safety: SafetySettings
    events: Events
    files: FileStore
    allowance: Allowance
    zones: TimeZones
    now: Callable[[], float]
    redact: Redactor

    @cached_property
    def interceptors_with(self) -> dict[str, list[Interceptor]]:
        """By a method's name, the interceptors that override it."""
        return {
            method: [each for each in self.interceptors if overrides(each, Interceptor, method)]
            for method in INTERCEPTOR_METHODS
        }

    @cached_property
    def context_calls(self) -> list[tuple[ContextSource, str]]:
        """Each context source with each method that it overrides. `stubs` is first, to hold even if the rest fails."""
        methods = ("stubs", "instructions", "notes", "transient")
        return [(each, name) for each in self.context for name in methods if overrides(each, ContextSource, name)]
