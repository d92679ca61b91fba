"""Sixgate's public API. Plugins and channels, the bundled ones too, import only from here."""

from sixgate.gateway.access.budgets import Balance
from sixgate.gateway.access.injection import injection_risk
from sixgate.gateway.access.permissions import Membership
from sixgate.gateway.access.rights import Allowed, Rights
from sixgate.gateway.cli.client import ask_daemon
from sixgate.gateway.config.load import Config, load_config
from sixgate.gateway.config.settings import (
    AUTO,
    Amount,
    Count,
    Inference,
    ModelFacts,
    Patterns,
    Price,
    ProviderSettings,
    Seconds,
    Secret,
    Settings,
    Url,
)
from sixgate.gateway.control import ControlConnection, Disconnected, answering, connect_to_daemon
from sixgate.gateway.daemon.gateway import Gateway
from sixgate.gateway.documents import Unreadable, document_text
from sixgate.gateway.errors import (
    ConfigError,
    DeliveryError,
    FatalError,
    HttpError,
    ModelError,
    ModelFault,
    Refused,
    SixgateError,
    StoreError,
)
from sixgate.gateway.events import Event
from sixgate.gateway.extend.channel import Channel, Inbox
from sixgate.gateway.extend.hooks import hookimpl
from sixgate.gateway.extend.host import Host
from sixgate.gateway.extend.parts import (
    Approver,
    CliCommand,
    Command,
    CommandCall,
    ContextSource,
    Decision,
    DelegationRule,
    Forgetter,
    Ruling,
    Service,
    ToolSource,
)
from sixgate.gateway.history import (
    AssistantMessage,
    Conversation,
    Exchange,
    Image,
    Message,
    Opaque,
    ToolCall,
    ToolResult,
    UserMessage,
    message_tokens,
)
from sixgate.gateway.http import Fetched, Http, HttpRequest, HttpResponse, HttpStream
from sixgate.gateway.messages import Incoming, Outgoing, SessionKey
from sixgate.gateway.pipeline.models import Model, Usage
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.pipeline.stages import (
    Assembler,
    Classifier,
    ContextStrategy,
    Learner,
    Progress,
    Router,
    Scorer,
    Transport,
)
from sixgate.gateway.pipeline.values import (
    Classification,
    Completion,
    Finish,
    ModelRequest,
    Needs,
    Outcome,
    Prompt,
    Room,
    Route,
    RouteQuery,
    Score,
    TurnRecord,
)
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.ledger import UsageRow
from sixgate.gateway.store.sqlite import StoreLocked
from sixgate.gateway.text import clip, estimate_tokens, suggestion, valid_unicode
from sixgate.gateway.timing import Backoff
from sixgate.gateway.tools.tool import JsonObject, Tool, ToolError, ToolOutput, tool
from sixgate.gateway.turn.draft import Draft
from sixgate.gateway.turn.journal import Journal
from sixgate.gateway.turn.state import Turn

__all__ = [
    "AUTO",
    "Allowed",
    "Amount",
    "Approver",
    "Assembler",
    "AssistantMessage",
    "Backoff",
    "Balance",
    "Channel",
    "Classification",
    "Classifier",
    "CliCommand",
    "Command",
    "CommandCall",
    "Completion",
    "Config",
    "ConfigError",
    "ContextSource",
    "ContextStrategy",
    "ControlConnection",
    "Conversation",
    "Count",
    "Database",
    "Decision",
    "DelegationRule",
    "DeliveryError",
    "Disconnected",
    "Draft",
    "Event",
    "Exchange",
    "FatalError",
    "Fetched",
    "Finish",
    "Forgetter",
    "Gateway",
    "Host",
    "Http",
    "HttpError",
    "HttpRequest",
    "HttpResponse",
    "HttpStream",
    "Image",
    "Inbox",
    "Incoming",
    "Inference",
    "Journal",
    "JsonObject",
    "Learner",
    "Membership",
    "Message",
    "Model",
    "ModelError",
    "ModelFacts",
    "ModelFault",
    "ModelRequest",
    "Needs",
    "Opaque",
    "Outcome",
    "Outgoing",
    "Patterns",
    "Price",
    "Profile",
    "Progress",
    "Prompt",
    "ProviderSettings",
    "Refused",
    "Rights",
    "Room",
    "Route",
    "RouteQuery",
    "Router",
    "Ruling",
    "Score",
    "Scorer",
    "Seconds",
    "Secret",
    "Service",
    "SessionKey",
    "Settings",
    "SixgateError",
    "Sql",
    "StoreError",
    "StoreLocked",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolOutput",
    "ToolResult",
    "ToolSource",
    "Transport",
    "Turn",
    "TurnRecord",
    "Unreadable",
    "Url",
    "Usage",
    "UsageRow",
    "UserMessage",
    "answering",
    "ask_daemon",
    "clip",
    "connect_to_daemon",
    "document_text",
    "estimate_tokens",
    "hookimpl",
    "injection_risk",
    "load_config",
    "message_tokens",
    "suggestion",
    "tool",
    "valid_unicode",
]
