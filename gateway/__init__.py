"""Sixgate's public API. Plugins and channels, the bundled ones too, import only from here.

The submodules `text`, `storage`, `concurrency`, `operating`, `aio`, `blocking` and `testing` are public too.
"""

# Lazy, so that a program loads only the parts that it uses.
lazy from sixgate.gateway.access.injection import Scanner
lazy from sixgate.gateway.access.permissions import Membership
lazy from sixgate.gateway.access.strangers import Strangers
lazy from sixgate.gateway.app.agent import Agent
lazy from sixgate.gateway.app.agent_turns import Aborted, Answer
lazy from sixgate.gateway.app.gateway import Gateway
lazy from sixgate.gateway.app.runtime import Runtime
lazy from sixgate.gateway.bus.admission import NotAdmitted
lazy from sixgate.gateway.bus.channel import Channel, Inbox, Preview
lazy from sixgate.gateway.bus.command import Command, CommandCall
lazy from sixgate.gateway.bus.messenger import NotConnected
lazy from sixgate.gateway.bus.outbox import SendFailures
lazy from sixgate.gateway.bus.replies import FAULTS
lazy from sixgate.gateway.bus.turns import OWN_SENDER
lazy from sixgate.gateway.extend.channel_setup import ChannelSetup, SetupQuestion
lazy from sixgate.gateway.extend.cli_commands import AdminCommand, CliCommand
lazy from sixgate.gateway.extend.config import Config, load_config
lazy from sixgate.gateway.extend.console import ActionResult, ConsolePage, ConsoleRequest, ConsoleView, Viewer
lazy from sixgate.gateway.extend.hooks import hookimpl
lazy from sixgate.gateway.extend.host import Daemon, Host, Status
lazy from sixgate.gateway.extend.web import ApiCall, ApiError, Endpoint
lazy from sixgate.gateway.net.http import AnswerInstead, Fetched, Http, HttpRequest, HttpResponse, HttpStream, WebSocket
lazy from sixgate.gateway.net.routes import Routes
lazy from sixgate.gateway.pipeline.agent_store import AgentStore, Conflict
lazy from sixgate.gateway.pipeline.draft import Draft
lazy from sixgate.gateway.pipeline.health import ModelFailures
lazy from sixgate.gateway.pipeline.interceptor import Interception, Interceptor, Respond, Rewrite, Withhold
lazy from sixgate.gateway.pipeline.journal import Journal
lazy from sixgate.gateway.pipeline.memory import Memory, Search
lazy from sixgate.gateway.pipeline.output import InvalidOutput, OutputType
lazy from sixgate.gateway.pipeline.parts import (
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
lazy from sixgate.gateway.pipeline.profile import Profile
lazy from sixgate.gateway.pipeline.requests import (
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
lazy from sixgate.gateway.pipeline.schemas import encode_model
lazy from sixgate.gateway.pipeline.stages import (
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
lazy from sixgate.gateway.pipeline.streaming import Delta, Deltas
lazy from sixgate.gateway.pipeline.tool import JsonObject, Tool, ToolError, ToolOutput, tool
lazy from sixgate.gateway.pipeline.tool_references import LateGroup
lazy from sixgate.gateway.pipeline.toolbox import Toolbox
lazy from sixgate.gateway.pipeline.turn import Turn
lazy from sixgate.gateway.sessions.eraser import Forgetter
lazy from sixgate.gateway.sessions.sessions import StoredSession
lazy from sixgate.gateway.store.approvals import Question
lazy from sixgate.gateway.store.audit import AuditEntry
lazy from sixgate.gateway.store.database import Database, Migrations, Sql
lazy from sixgate.gateway.store.inbox import Receipt
lazy from sixgate.gateway.store.memory import MemoryDatabase
lazy from sixgate.gateway.store.ownership import NOBODY, Files, Table
lazy from sixgate.gateway.store.people import Ban
lazy from sixgate.gateway.store.ratings import Ratings
lazy from sixgate.gateway.store.strangers import Stranger
lazy from sixgate.gateway.store.undelivered import Undelivered
lazy from sixgate.gateway.store.usage_reports import Spend, SpendGrouping, UsageRow
lazy from sixgate.gateway.turn.loop import CUT_OFF
lazy from sixgate.gateway.turn.reservations import OverBudget
lazy from sixgate.gateway.values.approvals import may_approve
lazy from sixgate.gateway.values.budgets import Balance
lazy from sixgate.gateway.values.cache import Cache
lazy from sixgate.gateway.values.errors import (
    ConfigError,
    DeliveryError,
    FatalError,
    HttpError,
    ModelError,
    ModelFault,
    Refused,
    ResponseTooLarge,
    SixgateError,
    SocketClosed,
    StoreError,
    Unreadable,
)
lazy from sixgate.gateway.values.events import Event, Events, EventSource
lazy from sixgate.gateway.values.history import (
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
lazy from sixgate.gateway.values.messages import (
    SILENCE,
    Attachment,
    Button,
    File,
    IdKind,
    Incoming,
    Outgoing,
    SessionKey,
)
lazy from sixgate.gateway.values.models import Model, ModelDescription, PriceChange, Tally, Usage
lazy from sixgate.gateway.values.notices import join_notices, notice, notice_of, plural
lazy from sixgate.gateway.values.outcomes import (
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
lazy from sixgate.gateway.values.rights import Allowed, Rights
lazy from sixgate.gateway.values.secrets import Redactor
lazy from sixgate.gateway.values.settings import (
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
lazy from sixgate.gateway.values.thoughts import Hit, Passage, Thought, ThoughtKind
lazy from sixgate.gateway.values.transcript import transcript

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
    "ResponseTooLarge",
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
