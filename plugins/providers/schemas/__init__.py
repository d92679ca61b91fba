"""Tools as each provider takes them. One schema that a provider refuses would fail every request that lists it.

Fitting only loosens a schema. The tool still checks its own arguments, and the model reads its complaint.
"""

import dataclasses
import functools
import logging
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import structs

from sixgate.gateway import JsonObject, ModelRequest, Tool
from sixgate.plugins.providers.names import bare, is_claude
from sixgate.plugins.providers.schemas.bounds import Unfit
from sixgate.plugins.providers.schemas.merging import as_one_object
from sixgate.plugins.providers.schemas.repair import DEFINITIONS, Repair
lazy from sixgate.plugins.providers.schemas.gemini import for_gemini

__all__ = ["Dialect", "Unfit", "dialect_for", "fitted", "unfit_tools", "with_fitted_tools"]

log = logging.getLogger(__name__)

Dialect = Literal["openai", "anthropic", "gemini"]

_ANTHROPIC_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def dialect_for(model: str, vendor: str) -> Dialect:
    """Whose rules apply. The model's name counts too, since a proxy may pass schemas on to the vendor as they are."""
    if vendor == "gemini" or bare(model).startswith("gemini"):
        return "gemini"
    return "anthropic" if vendor == "anthropic" or is_claude(model) else "openai"


def unfit_tools(tools: Sequence[Tool], dialect: Dialect) -> dict[str, str]:
    """The tools that cannot be fitted, by name, each with the reason."""
    reasons = {}
    for tool in tools:
        try:
            fitted(tool, dialect)
        except Unfit as error:
            reasons[tool.name] = str(error)
    return reasons


def with_fitted_tools(request: ModelRequest, dialect: Dialect) -> ModelRequest:
    """The request with its tools in the provider's form. Each is fitted, or logged as left out, only once."""
    return structs.replace(request, tools=_all_fitted(tuple(request.tools), dialect))


@functools.lru_cache(maxsize=64)
def _all_fitted(tools: tuple[Tool, ...], dialect: Dialect) -> tuple[Tool, ...]:
    return tuple(filter(None, (_fitted_once(tool, dialect) for tool in tools)))


@functools.lru_cache(maxsize=1024)
def _fitted_once(tool: Tool, dialect: Dialect) -> Tool | None:
    try:
        return fitted(tool, dialect)
    except Unfit as error:
        log.error("the tool %s is left out of requests in %s's format: %s", tool.name, dialect, error)
        return None


def fitted(tool: Tool, dialect: Dialect) -> Tool:
    """The tool in one provider's form, or raises `Unfit`. For Gemini, no arguments give empty `parameters`."""
    if dialect == "gemini" and not re.match("[A-Za-z_]", tool.name):
        raise Unfit("Gemini takes only names that start with a letter or `_`")
    if tool.strict:  # fitting would loosen it
        return tool
    repair = Repair(tool.parameters, _ANTHROPIC_PROPERTY if dialect == "anthropic" else None)
    root, definitions = repair.run()
    schema, note = as_one_object(root, definitions)
    description = f"{tool.description}\n\n{note}".strip() if note else tool.description
    if dialect == "gemini":
        schema = for_gemini(schema, definitions) if schema["properties"] else {}
    elif used := _used(schema, definitions):
        schema["$defs"] = used
    return dataclasses.replace(tool, description=description, parameters=schema)


def _used(schema: JsonObject, definitions: dict[str, JsonObject]) -> dict[str, JsonObject]:
    """The definitions still referred to. Those that were merged into the top would cost their tokens twice."""
    used: dict[str, JsonObject] = {}
    pending: list[object] = [schema]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            pending += part.values()
            name = str(part.get("$ref", "")).removeprefix(DEFINITIONS)
            if name in definitions and name not in used:
                used[name] = definitions[name]
                pending.append(used[name])
    return used
