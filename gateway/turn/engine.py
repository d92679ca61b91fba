"""What all turns share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sixgate.gateway.config.settings import Budget, SafetySettings
from sixgate.gateway.events import Events
from sixgate.gateway.extend.parts import Approver, AttachmentReader, ContextSource, DelegationRule
from sixgate.gateway.pipeline.health import Health
from sixgate.gateway.pipeline.models import Catalog
from sixgate.gateway.pipeline.profile import Provider
from sixgate.gateway.pipeline.stages import ContextStrategy

STAGE_SECONDS = 10
"""The deadline for a plugin that only has to decide something."""


@dataclass(frozen=True, kw_only=True)
class Engine:
    providers: Mapping[str, Provider]
    models: Catalog
    health: Health = field(default_factory=Health)
    strategies: Mapping[str, ContextStrategy]
    context: Sequence[ContextSource]
    readers: Sequence[AttachmentReader]
    approvers: Sequence[Approver]
    delegation_rules: Sequence[DelegationRule]
    budget: Budget
    safety: SafetySettings
    events: Events
    now: Callable[[], float]
    redact: Callable[[str], str]
