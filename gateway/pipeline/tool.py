"""A tool, and how a typed function becomes one."""

import functools
import inspect
import re
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from sixgate.gateway.pipeline.schemas import decode_model, encode_model, schema_of
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.history import Image, Provenance
from sixgate.gateway.values.rights import Allowed, matches
from sixgate.gateway.values.shares import in_thread
from sixgate.gateway.values.text import estimate_tokens

if TYPE_CHECKING:
    from sixgate.gateway.pipeline.turn import Turn

JsonObject = dict[str, Any]
"""A JSON object, such as a tool call's arguments."""


class ToolOutput(msgspec.Struct, frozen=True):
    """What a tool returns in place of text, when it has images to show the model or knows who wrote the text."""

    text: str
    images: tuple[Image, ...] = ()
    provenance: Provenance | None = None
    """By default `outside` if the tool reaches out, and otherwise that of the model's own words."""


class ToolError(SixgateError):
    """A failure that the model reads, word for word, as the call's result."""

    may_quote_user = True


@dataclass(frozen=True, eq=False)
class Tool:
    """A function that a model can call. `tool` makes one from a typed Python function."""

    name: str
    description: str
    parameters: JsonObject
    """A JSON Schema for the arguments."""
    run: Callable[[JsonObject, Turn], Awaitable[str | ToolOutput]] = field(repr=False)
    group: str = "custom"
    side_effects: bool = True
    """Such a call is recorded before it runs, and is not run again after a crash."""
    reaches_out: bool = False
    """It can carry data to others, as a fetch does in its URL, and its results are outside text."""
    private_only: bool = False
    offered: Callable[[Turn], bool] | None = field(default=None, repr=False)
    """For a tool that is of use only in some turns. Keep the answer steady within a session, or prompt caches miss."""
    needs_grant: bool = True
    """False for a tool that only leads to things with permissions of their own. A denial of it still holds."""
    stands_for: Callable[[JsonObject], tuple[Tool, JsonObject]] | None = field(default=None, repr=False)
    """From this tool's arguments, the call to make in its place, which is checked and run under its own name."""
    seconds: float = 60
    max_output: int = 16_000
    """Characters."""
    consent: Callable[[JsonObject, Turn], Awaitable[str]] | None = field(default=None, repr=False)
    """While outside text is in view, a tool that has side effects or reaches out needs the sender's yes. This decides
    call by call instead: it returns the tool or host that the sender must allow, or "" if the call is harmless."""
    aliases: tuple[str, ...] = ()
    """Further full names that patterns match, such as `mcp::SERVER::TOOL`."""
    short_names: tuple[str, ...] = ()
    """Names that another tool may have too, such as the one that its server gave it. Restrictions match them."""
    owns_short_names: bool = False
    """No other tool can be meant by them, so a grant that spells one out matches too."""
    strict: bool = False
    """The provider must hold the arguments to `parameters`, which are then sent just as they are."""
    run_by_provider: bool = False
    """It stands for a provider's own tool. Approvers rule on it before it is offered, and never see a call."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError(f"providers take only 1 to 64 letters, digits, `_` and `-` as a tool name: {self.name!r}")

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """Every name that means this tool and no other."""
        return (self.name, f"{self.group}::{self.name}", *self.aliases)

    def within(self, allowed: Allowed) -> bool:
        """Whether each of the set's lists grants this tool, and none of its denials names it."""
        if not self.short_names:
            return allowed.permits(*self.names)
        return all(map(self.granted_by, allowed.allow)) and not self.restricted_by(allowed.deny)

    def granted_by(self, patterns: tuple[str, ...]) -> bool:
        """Whether patterns that give something surely mean this tool."""
        if matches(patterns, self.names):
            return True
        return self.owns_short_names and any(
            pattern.lower() == name.lower() for pattern in patterns for name in self.short_names
        )

    def restricted_by(self, patterns: tuple[str, ...]) -> bool:
        """Whether patterns that forbid or question something may mean this tool."""
        return matches(patterns, self.names + self.short_names)

    @functools.cached_property
    def tokens(self) -> int:
        return estimate_tokens(f"{self.name} {self.description} {msgspec.json.encode(self.parameters).decode()}") + 10


def _original(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The function inside any `partial`, and the keywords bound to it, which a model may neither see nor change."""
    inner = inspect.unwrap(function)
    if not isinstance(inner, functools.partial):
        return function, set()
    original, bound = _original(inner.func)
    return original, bound | inner.keywords.keys()


def tool(function: Callable[..., Any], /, *, name: str = "", description: str = "", **options: Any) -> Tool:
    """Make a tool of a function, from its docstring and type hints. `options` are further fields of `Tool`.

    A parameter called `turn` receives the `Turn` and is hidden from the model. A plain function runs in a thread.
    """
    original, bound = _original(function)
    if not (name or hasattr(original, "__name__")):
        raise TypeError(f"a tool is made from a function or a method, and {original!r} is neither")
    parameters = {key: each for key, each in inspect.signature(function).parameters.items() if key not in bound}
    hints = typing.get_type_hints(original, include_extras=True)
    fields = [
        (key, hints.get(key, Any), msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default)
        for key, parameter in parameters.items()
        if key != "turn"
    ]
    arguments_type = msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
    is_async = inspect.iscoroutinefunction(function)

    async def run(arguments: JsonObject, turn: Turn) -> str | ToolOutput:
        try:
            values = msgspec.structs.asdict(
                msgspec.convert(arguments, arguments_type, strict=False, dec_hook=decode_model)
            )
        except msgspec.ValidationError as error:
            raise ToolError(f"Invalid arguments: {error}") from None
        if "turn" in parameters:
            values["turn"] = turn
        if is_async:
            result = await function(**values)
        else:
            result = await in_thread(turn.origin.sender, functools.partial(function, **values))
        if isinstance(result, str | ToolOutput):
            return result
        return msgspec.json.encode(result, enc_hook=encode_model).decode()

    described = description or inspect.getdoc(original) or ""
    schema = schema_of(arguments_type)
    del schema["title"]
    return Tool(name or original.__name__, described, schema, run, **options)
