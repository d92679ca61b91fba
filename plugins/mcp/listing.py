"""Reading a server's list of tools entry by entry. The SDK refuses a whole list over one entry that breaks the spec."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import Struct

from sixgate.gateway import JsonObject


class Listed(Struct, rename="camel"):
    """What Sixgate uses of a tool. Its schema is fitted later, to the provider that is asked."""

    name: str
    description: str | None = None
    input_schema: JsonObject | None = None
    annotations: Any = None

    @property
    def read_only(self) -> bool:
        """Whether the server says that the tool changes nothing."""
        return isinstance(self.annotations, dict) and self.annotations.get("readOnlyHint") is True


class Listing:
    """The SDK's middleware for one connection. It keeps the entries, and hands on a form that the SDK accepts."""

    def __init__(self) -> None:
        self.tools: dict[str, Listed] = {}
        self.left_out: dict[str, str] = {}
        """Why, by the tool's name."""
        self.is_cut = False
        """Whether the server has more pages of tools than were read."""

    def clear(self) -> None:
        """Forget the last list, before the next is read."""
        self.tools.clear()
        self.left_out.clear()

    async def read(self, message: Any, call_next: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
        """Take the entries from a page of `tools/list`. Other results pass unchanged."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        handed_on = []
        for entry in result["tools"]:
            try:
                tool = msgspec.convert(entry, Listed)
            except msgspec.ValidationError as error:
                name = entry.get("name") if isinstance(entry, dict) else None
                self.left_out[name if isinstance(name, str) else "without a name"] = str(error)
            else:
                self.tools.setdefault(tool.name, tool)
                handed_on.append(_for_the_sdk(tool))
        return result | {"tools": handed_on}


def _for_the_sdk(tool: Listed) -> JsonObject:
    """The SDK needs the properties, which may name HTTP headers.

    It gets no `outputSchema`: it would throw away a result that strays from it, after the call has had its effect.
    """
    properties = (tool.input_schema or {}).get("properties")
    usable = properties.items() if isinstance(properties, dict) else ()
    schema = {"type": "object", "properties": {name: each for name, each in usable if isinstance(each, dict)}}
    return {"name": tool.name, "inputSchema": schema}
