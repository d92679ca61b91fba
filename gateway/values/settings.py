"""The gateway's own settings, and the base for a plugin's."""

import ipaddress
import re
import ssl
from math import inf
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from sixgate.gateway.values.errors import ConfigError

AUTO = "auto"
"""As a model: the router's choice."""
SECRET = Meta(extra={"secret": True})

Secret = Annotated[str, SECRET]
"""A setting whose value is blanked out of logs, errors and tool output."""
REGEX = Meta(extra={"regex": True})
Regex = Annotated[str, REGEX]
"""The type of a setting that is a regular expression, checked when the config is read."""
Url = Annotated[str, Meta(pattern=r"^(?i:https?)://[^/\s]+\S*$", description="a URL such as https://example.org")]
"""The type of a setting that is an http or https address."""
Count = Annotated[int, Meta(gt=0)]
"""The type of a setting that is a whole number above zero."""
Patterns = tuple[
    Annotated[str, Meta(pattern=r"^[^\s\[\]()|^$\\]+$", description="a name, with * for any run of characters")], ...
]
"""The type of a setting that lists names, in which `*` matches anything."""
Seconds = Annotated[float, Meta(gt=0)]
"""The type of a setting that is a length of time, in seconds."""
Amount = Annotated[float, Meta(ge=0)]
"""A price or a limit. `inf` is no limit."""


class Settings(Struct, frozen=True, kw_only=True):
    """A table in the config file. A `Path` is relative to that file; `__post_init__` may raise `ValueError`."""


class GatewaySettings(Settings, frozen=True):
    """The `[gateway]` table."""

    data_dir: Path | None = None
    grace_seconds: Annotated[float, Meta(ge=0)] = 20
    queue_size: Count = 50
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"


class PluginSettings(Settings, frozen=True):
    """The `[plugins]` table."""

    allow: Patterns = ("*",)
    """Of installed plugins that are not bundled."""
    disable: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()


class StoreSettings(Settings, frozen=True):
    """The `[store]` table."""

    url: Annotated[Secret, Meta(pattern=r"^postgres(ql)?://", description="a URL that starts postgresql://")] | None = (
        None
    )
    lease_seconds: Annotated[float, Meta(ge=1)] = 10
    connections: Count = 4


class NetworkSettings(Settings, frozen=True):
    """The `[network]` table."""

    proxy: Annotated[Url, SECRET] | None = None
    no_proxy: tuple[str, ...] = ()
    ca_file: Path | None = None

    def proxy_for(self, host: str) -> str | None:
        if self.proxy is None or any(f".{host}".endswith(f".{name.lower().lstrip('.')}") for name in self.no_proxy):
            return None
        try:
            return None if ipaddress.ip_address(host).is_loopback else self.proxy
        except ValueError:
            return None if host == "localhost" else self.proxy

    def tls(self) -> ssl.SSLContext | None:
        """The system's authorities and the operator's, if the operator has any."""
        if self.ca_file is None:
            return None
        context = ssl.create_default_context()
        try:
            context.load_verify_locations(self.ca_file)
        except OSError as error:
            problem = f"cannot load PEM certificates from {self.ca_file}: {error.strerror}"
            raise ConfigError(problem, key="network.ca_file") from None
        return context


class HttpSettings(Settings, frozen=True):
    """The `[http]` table."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8640
    keys: dict[str, Annotated[Secret, Meta(min_length=16, description="a random key of 16 characters or more")]] = {}
    """The caller with the key `NAME` is the sender `http:NAME`."""
    trusted: tuple[str, ...] = ()
    """The names of the `keys` that may say which end user they call for."""

    def __post_init__(self) -> None:
        for name in (name for name in self.trusted if name not in self.keys):
            raise ValueError(
                f"`trusted` lists the names of `keys`, and entry {self.trusted.index(name) + 1} is not one"
            )
        for name in (name for name in self.keys if not re.fullmatch(r"[\w.-]{1,64}", name)):
            raise ValueError(f"in `keys`, a name is up to 64 letters, digits, `_`, `-` and `.`, which `{name}` is not")
        if len(set(self.keys.values())) < len(self.keys):
            raise ValueError("two of the `keys` are the same, so their callers could not be told apart")


class WebhookSettings(Settings, frozen=True):
    """A listener apart from the API's, so that exposing it exposes nothing else."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8641
    url: Url | None = None
    """The address at which platforms reach it."""


class ProviderSettings(Settings, frozen=True, kw_only=True):
    """What the gateway enforces for every provider. A transport's settings extend it."""

    context_tokens: Count | None = None
    max_concurrent: Count = 1000
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    idle_seconds: Seconds = 180
    total_seconds: Seconds = 600

    def own_tools(self) -> tuple[str, ...]:
        """The names of the tools that these settings have the provider run itself, such as `web_search`."""
        return ()


class Price(Settings, frozen=True):
    """US dollars per million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None


class ModelFacts(Settings, frozen=True):
    """What is known of a model, from its transport or from `[models]`."""

    context_tokens: Count | None = None
    output_tokens: Count | None = None
    tools: bool | None = None
    vision: bool | None = None
    price: Price | None = None
    tier: Count | None = None


class Inference(Settings, frozen=True):
    """Sampling parameters. Those left out are not sent, as some models refuse even their default values."""

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    seed: int | None = None
    frequency_penalty: Annotated[float, Meta(ge=-2, le=2)] | None = None
    presence_penalty: Annotated[float, Meta(ge=-2, le=2)] | None = None
    parallel_tool_calls: bool | None = None
    """False allows the model only one tool call in a round."""
    stop: tuple[str, ...] = ()
    reasoning_effort: str | None = None
    template: str | None = None
    """A Jinja chat template, for a provider of the kind `completion`."""


class Budget(Settings, frozen=True):
    """What the whole daemon, or one agent, may spend. Periods are the clock's, in UTC."""

    tokens_per_hour: Amount = inf
    usd_per_day: Amount = inf
    usd_per_month: Amount = inf


class LoopSettings(Settings, frozen=True):
    """How an agent deals with a model that repeats a tool call."""

    enabled: bool = True
    message: str = (
        "You already called {tool_name} with these arguments and nothing has changed. "
        "Do not call it again; answer with what you have. The result was:\n{previous_result}"
    )
    repeats: Count = 2
    """How many repeats a turn may make before it has to answer."""


class SafetySettings(Settings, frozen=True):
    """The `[safety]` table."""

    injection_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.5
    approval_seconds: Seconds = 300


class MemorySettings(Settings, frozen=True):
    """The `[memory]` table."""

    shared: tuple[Annotated[str, Meta(pattern=r"^[\w.-]+$")], ...] = ()
    recall: Annotated[int, Meta(ge=0, le=20)] = 3
    standing_tokens: Annotated[int, Meta(ge=0, le=8000)] = 1000
    group_exchanges: Count = 24
    semantic: bool = False


class RetentionSettings(Settings, frozen=True):
    """The `[retention]` table."""

    history_days: Annotated[float, Meta(gt=0)] = inf
    audit_days: Annotated[float, Meta(gt=0)] = 365


class TaskSettings(Settings, frozen=True):
    """What an agent does differently for one type of task."""

    model: str | None = None
    fallbacks: tuple[str, ...] | None = None
    router: str | None = None
    assembler: str | None = None
    scorer: str | None = None
    learner: str | None = None


class AgentSettings(Budget, frozen=True, kw_only=True):
    """An `[agents.NAME]` table."""

    model: str
    fallbacks: tuple[str, ...] = ()
    name: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    metadata: dict[str, str] = {}
    expertise: str = ""
    personality: str = ""
    prompt: str = ""
    prompt_file: Path | None = None
    context_tokens: Count | None = None
    output_tokens: Count = 8192
    inference: Inference = Inference()
    max_rounds: Count = 50
    clock: bool = True
    loops: LoopSettings = LoopSettings()
    classifier: str = "heuristic"
    router: str = ""
    assembler: str = "budget"
    scorer: str = "outcome"
    learner: str = ""
    strategy: str = "window"
    tasks: dict[str, TaskSettings] = {}
    tools: Patterns = ("*",)
    hosts: Patterns = ("*",)
    memory: Patterns = ("*",)

    def __post_init__(self) -> None:
        if self.prompt and self.prompt_file:
            raise ValueError("set `prompt` or `prompt_file`, not both")

    def for_task(self, task: TaskSettings) -> AgentSettings:
        """With the task's own settings laid over, and with the router and learner that suit the model, if unset."""
        chosen = structs.replace(self, **{k: v for k, v in structs.asdict(task).items() if v is not None})
        router, learner = ("tiered", "bandit") if chosen.model == AUTO else ("static", "stats")
        return structs.replace(chosen, router=chosen.router or router, learner=chosen.learner or learner)
