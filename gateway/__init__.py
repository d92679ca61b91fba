"""Sixgate's public API. Plugins and channels, the bundled ones too, import only from here.

The submodules `text`, `storage`, `concurrency`, `operating`, `aio`, `blocking` and `testing` are public too.
"""

from sixgate.gateway.access.injection import Scanner
from sixgate.gateway.access.permissions import Membership
from sixgate.gateway.access.strangers import Strangers
from sixgate.gateway.app.agent import Agent
from sixgate.gateway.app.agent_turns import Aborted, Answer
from sixgate.gateway.app.gateway import Gateway
from sixgate.gateway.app.runtime import Runtime
from sixgate.gateway.bus.admission import NotAdmitted
from sixgate.gateway.bus.channel import Channel, Inbox, Preview
from sixgate.gateway.bus.command import Command, CommandCall
from sixgate.gateway.bus.messenger import NotConnected
from sixgate.gateway.bus.outbox import SendFailures
from sixgate.gateway.bus.replies import FAULTS
from sixgate.gateway.bus.turns import OWN_SENDER
from sixgate.gateway.extend.channel_setup import ChannelSetup, SetupQuestion
from sixgate.gateway.extend.cli_commands import AdminCommand, CliCommand
from sixgate.gateway.extend.config import Config, load_config
from sixgate.gateway.extend.console import ActionResult, ConsolePage, ConsoleRequest, ConsoleView, Viewer
from sixgate.gateway.extend.hooks import hookimpl
from sixgate.gateway.extend.host import Daemon, Host, Status
from sixgate.gateway.extend.web import ApiCall, ApiError, Endpoint
from sixgate.gateway.net.http import AnswerInstead, Fetched, Http, HttpRequest, HttpResponse, HttpStream, WebSocket
from sixgate.gateway.net.routes import Routes
from sixgate.gateway.pipeline.agent_store import AgentStore, Conflict
from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.health import ModelFailures
from sixgate.gateway.pipeline.interceptor import Interception, Interceptor, Respond, Rewrite, Withhold
from sixgate.gateway.pipeline.journal import Journal
from sixgate.gateway.pipeline.memory import Memory, Search
from sixgate.gateway.pipeline.output import InvalidOutput, OutputType
from sixgate.gateway.pipeline.parts import (
    Approver,
    AttachmentReader,
    ContextSource,
    Decision,
    Delegate,
    DelegationRule,
    Reading,
    Ruling,
    Service,
    ToolServer,
    ToolSource,
)
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.pipeline.requests import (
    Completion,
    Forecast,
    ModelRequest,
    Needs,
    OutputFormat,
    Prompt,
    Room,
    Route,
    RouteQuery,
    ToolChoice,
)
from sixgate.gateway.pipeline.schemas import encode_model
from sixgate.gateway.pipeline.stages import (
    Assembler,
    Classifier,
    ContextStrategy,
    Forecaster,
    Learner,
    LooksUpModels,
    Progress,
    Router,
    Scorer,
    Transport,
)
from sixgate.gateway.pipeline.streaming import Delta, Deltas
from sixgate.gateway.pipeline.tool import JsonObject, Tool, ToolError, ToolOutput, tool
from sixgate.gateway.pipeline.tool_references import LateGroup
from sixgate.gateway.pipeline.toolbox import Toolbox
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.sessions.eraser import Forgetter
from sixgate.gateway.sessions.sessions import StoredSession
from sixgate.gateway.store.approvals import Question
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Database, Migrations, Sql
from sixgate.gateway.store.inbox import Receipt
from sixgate.gateway.store.memory import MemoryDatabase
from sixgate.gateway.store.ownership import NOBODY, Files, Table
from sixgate.gateway.store.people import Ban
from sixgate.gateway.store.ratings import Ratings
from sixgate.gateway.store.strangers import Stranger
from sixgate.gateway.store.undelivered import Undelivered
from sixgate.gateway.store.usage_reports import Spend, SpendGrouping, UsageRow
from sixgate.gateway.turn.loop import CUT_OFF
from sixgate.gateway.turn.reservations import OverBudget
from sixgate.gateway.values.approvals import may_approve
from sixgate.gateway.values.budgets import Balance
from sixgate.gateway.values.cache import Cache
from sixgate.gateway.values.errors import (
    ConfigError,
    DeliveryError,
    FatalError,
    HttpError,
    ModelError,
    ModelFault,
    Refused,
    SixgateError,
    SocketClosed,
    StoreError,
    Unreadable,
)
from sixgate.gateway.values.events import Event, Events, EventSource
from sixgate.gateway.values.history import (
    AssistantMessage,
    Conversation,
    Exchange,
    Image,
    Message,
    Opaque,
    Provenance,
    StoredFile,
    StoredImage,
    ToolCall,
    ToolResult,
    UserMessage,
    exchanges_of,
    least_trusted,
)
from sixgate.gateway.values.messages import SILENCE, Attachment, Button, File, IdKind, Incoming, Outgoing, SessionKey
from sixgate.gateway.values.models import Model, ModelDescription, PriceChange, Tally, Usage
from sixgate.gateway.values.notices import join_notices, notice, notice_of, plural
from sixgate.gateway.values.outcomes import (
    Classification,
    Concern,
    ConcernedTurn,
    Finish,
    Grounding,
    Outcome,
    Score,
    Source,
    TurnEnding,
    TurnRecord,
)
from sixgate.gateway.values.rights import Allowed, Rights
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import (
    AUTO,
    AgentSettings,
    Amount,
    Count,
    Inference,
    ModelFacts,
    Patterns,
    Price,
    ProviderSettings,
    Regex,
    Seconds,
    Secret,
    Settings,
    TaskSettings,
    Url,
)
from sixgate.gateway.values.thoughts import Hit, Passage, Thought, ThoughtKind
from sixgate.gateway.values.transcript import transcript

__all__ = [
    "AUTO",
    "CUT_OFF",
    "FAULTS",
    "NOBODY",
    "OWN_SENDER",
    "SILENCE",
    "Aborted",
    "ActionResult",
    "AdminCommand",
    "Agent",
    "AgentSettings",
    "AgentStore",
    "Allowed",
    "Amount",
    "Answer",
    "AnswerInstead",
    "ApiCall",
    "ApiError",
    "Approver",
    "Assembler",
    "AssistantMessage",
    "Attachment",
    "AttachmentReader",
    "AuditEntry",
    "Balance",
    "Ban",
    "Button",
    "Cache",
    "Channel",
    "ChannelSetup",
    "Classification",
    "Classifier",
    "CliCommand",
    "Command",
    "CommandCall",
    "Completion",
    "Concern",
    "ConcernedTurn",
    "Config",
    "ConfigError",
    "Conflict",
    "ConsolePage",
    "ConsoleRequest",
    "ConsoleView",
    "ContextSource",
    "ContextStrategy",
    "Conversation",
    "Count",
    "Daemon",
    "Database",
    "Decision",
    "Delegate",
    "DelegationRule",
    "DeliveryError",
    "Delta",
    "Deltas",
    "Draft",
    "Endpoint",
    "Event",
    "EventSource",
    "Events",
    "Exchange",
    "FatalError",
    "Fetched",
    "File",
    "Files",
    "Finish",
    "Forecast",
    "Forecaster",
    "Forgetter",
    "Gateway",
    "Grounding",
    "Hit",
    "Host",
    "Http",
    "HttpError",
    "HttpRequest",
    "HttpResponse",
    "HttpStream",
    "IdKind",
    "Image",
    "Inbox",
    "Incoming",
    "Inference",
    "Interception",
    "Interceptor",
    "InvalidOutput",
    "Journal",
    "JsonObject",
    "LateGroup",
    "Learner",
    "LooksUpModels",
    "Membership",
    "Memory",
    "MemoryDatabase",
    "Message",
    "Migrations",
    "Model",
    "ModelDescription",
    "ModelError",
    "ModelFacts",
    "ModelFailures",
    "ModelFault",
    "ModelRequest",
    "Needs",
    "NotAdmitted",
    "NotConnected",
    "Opaque",
    "Outcome",
    "Outgoing",
    "OutputFormat",
    "OutputType",
    "OverBudget",
    "Passage",
    "Patterns",
    "Preview",
    "Price",
    "PriceChange",
    "Profile",
    "Progress",
    "Prompt",
    "Provenance",
    "ProviderSettings",
    "Question",
    "Ratings",
    "Reading",
    "Receipt",
    "Redactor",
    "Refused",
    "Regex",
    "Respond",
    "Rewrite",
    "Rights",
    "Room",
    "Route",
    "RouteQuery",
    "Router",
    "Routes",
    "Ruling",
    "Runtime",
    "Scanner",
    "Score",
    "Scorer",
    "Search",
    "Seconds",
    "Secret",
    "SendFailures",
    "Service",
    "SessionKey",
    "Settings",
    "SetupQuestion",
    "SixgateError",
    "SocketClosed",
    "Source",
    "Spend",
    "SpendGrouping",
    "Sql",
    "Status",
    "StoreError",
    "StoredFile",
    "StoredImage",
    "StoredSession",
    "Stranger",
    "Strangers",
    "Table",
    "Tally",
    "TaskSettings",
    "Thought",
    "ThoughtKind",
    "Tool",
    "ToolCall",
    "ToolChoice",
    "ToolError",
    "ToolOutput",
    "ToolResult",
    "ToolServer",
    "ToolSource",
    "Toolbox",
    "Transport",
    "Turn",
    "TurnEnding",
    "TurnRecord",
    "Undelivered",
    "Unreadable",
    "Url",
    "Usage",
    "UsageRow",
    "UserMessage",
    "Viewer",
    "WebSocket",
    "Withhold",
    "encode_model",
    "exchanges_of",
    "hookimpl",
    "join_notices",
    "least_trusted",
    "load_config",
    "may_approve",
    "notice",
    "notice_of",
    "plural",
    "tool",
    "transcript",
]
