"""The gateway's own settings, and the base for a plugin's."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

SECRET = Meta(extra={"secret": True})

Secret = Annotated[str, SECRET]
"""A setting whose value is blanked out of logs, errors and tool output."""
Url = Annotated[str, Meta(pattern=r"^(?i:https?)://[^/\s]+\S*$", description="a URL such as https://example.org")]
Count = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
Money = Annotated[float, Meta(ge=0)]


class Settings(Struct, frozen=True, kw_only=True):
    """A table in the config file. A `Path` is relative to that file; `__post_init__` may raise `ValueError`."""


class GatewaySettings(Settings):
    data_dir: Path | None = None
    grace_seconds: Annotated[float, Meta(ge=0)] = 20
    queue_size: Count = 50
    log_level: Annotated[str, Meta(pattern="^(?i:debug|info|warning|error)$", description="debug, info, warning or error")] = "info"


class NetworkSettings(Settings):
    proxy: Annotated[Url, SECRET] | None = None
    no_proxy: tuple[str, ...] = ()
    ca_file: Path | None = None


class HttpSettings(Settings):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8640


class ProviderSettings(Settings, kw_only=True):
    """What the gateway enforces for every provider. A transport's settings extend it."""

    context_tokens: Count | None = None
    max_concurrent: Count = 1000
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    idle_seconds: Seconds = 180
    total_seconds: Seconds = 600


class Price(Settings):
    """US dollars per million tokens."""

    input: Money
    output: Money
    cached_input: Money | None = None
    cache_write: Money | None = None


class ModelFacts(Settings):
    """What is known of a model, from its transport or from `[models]`."""

    context_tokens: Count | None = None
    output_tokens: Count | None = None
    tools: bool | None = None
    vision: bool | None = None
    price: Price | None = None


class Inference(Settings):
    """Sampling parameters. Those left out are not sent, as some models refuse even their default values."""

    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    stop: tuple[str, ...] = ()
    reasoning_effort: str | None = None


class TaskSettings(Settings):
    """What an agent does differently for one type of task."""

    model: str | None = None
    router: str | None = None
    assembler: str | None = None
    scorer: str | None = None
    learner: str | None = None


class AgentSettings(Settings):
    model: str
    prompt: str = ""
    prompt_file: Path | None = None
    output_tokens: Count = 8192
    inference: Inference = Inference()
    max_rounds: Count = 50
    classifier: str = "heuristic"
    router: str = "static"
    assembler: str = "budget"
    scorer: str = "outcome"
    learner: str = "stats"
    tasks: dict[str, TaskSettings] = {}

    def __post_init__(self) -> None:
        if self.prompt and self.prompt_file:
            raise ValueError("set `prompt` or `prompt_file`, not both")
