"""Sixgate's public API. Plugins and channels, the bundled ones too, import only from here."""

from sixgate.gateway.access.permissions import Membership
from sixgate.gateway.access.rights import Allowed, Rights
from sixgate.gateway.cli.client import ask_daemon
from sixgate.gateway.config.load import Config, load_config
from sixgate.gateway.config.settings import (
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
)
from sixgate.gateway.http import Fetched, Http, HttpRequest, HttpResponse, HttpStream
from sixgate.gateway.messages import Incoming, Outgoing, SessionKey
from sixgate.gateway.pipeline.models import Model, Usage
from sixgate.gateway.pipeline.stages import Assembler, Classifier, Learner, Progress, Router, Scorer, Transport
from sixgate.gateway.pipeline.values import (
    Classification,
    Completion,
    Finish,
    ModelRequest,
    Outcome,
    Prompt,
    Room,
    Route,
    RouteQuery,
    Score,
)
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.sqlite import StoreLocked
from sixgate.gateway.text import clip, estimate_tokens, message_tokens, suggestion, valid_unicode
from sixgate.gateway.timing import Backoff
from sixgate.gateway.tools.tool import JsonObject, Tool, ToolError, tool
from sixgate.gateway.turn.draft import Draft
from sixgate.gateway.turn.state import Turn

__all__ = [
    "Allowed",
    "Amount",
    "Approver",
    "Assembler",
    "AssistantMessage",
    "Backoff",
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
    "ControlConnection",
    "Conversation",
    "Count",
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
    "JsonObject",
    "Learner",
    "Membership",
    "Message",
    "Model",
    "ModelError",
    "ModelFacts",
    "ModelFault",
    "ModelRequest",
    "Opaque",
    "Outcome",
    "Outgoing",
    "Patterns",
    "Price",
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
    "ToolResult",
    "ToolSource",
    "Transport",
    "Turn",
    "Url",
    "Usage",
    "UserMessage",
    "answering",
    "ask_daemon",
    "clip",
    "connect_to_daemon",
    "estimate_tokens",
    "hookimpl",
    "load_config",
    "message_tokens",
    "suggestion",
    "tool",
    "valid_unicode",
]
