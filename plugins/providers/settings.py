"""What a `[providers.NAME]` table may hold."""

import re
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from sixgate.gateway import Amount, Count, ProviderSettings, Secret, Url
from sixgate.plugins.providers.own_tools import without_search
from sixgate.plugins.providers.surcharges import dearer_setting


class ChatSettings(ProviderSettings, frozen=True, kw_only=True):
    """What every kind takes."""

    base_url: Url | None = None
    api_key: Secret = ""
    headers: dict[str, Secret] = {}
    extra_body: dict[str, Any] = {}
    text_tools: bool = False
    max_images: Count | None = None
    price_factor: Annotated[float, Meta(gt=0, le=1000)] | None = None
    usd_per_tool_call: dict[str, Amount] = {}

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]*", self.api_key):
            raise ValueError("`api_key` holds a space or a character that no key has; copy it again")
        for name in ("n", "best_of"):
            if self.extra_body.get(name, 1) != 1:
                raise ValueError(f"`{name}` in `extra_body` pays for answers that no budget allows for; leave it out")
        for name in self.extra_body.keys() & {"tools", "mcp_servers"}:
            raise ValueError(
                f"`{name}` in `extra_body` would get past permissions and approval rules; "
                "use `server_tools` or an [mcp] table"
            )
        for name, value in self.headers.items():
            if not (re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) and value.isprintable()):
                raise ValueError(f"{name!r} in `headers` is not a header name with a value of one line")
        dearer = dearer_setting(self.base_url, self.extra_body)
        if dearer and self.price_factor is None:
            raise ValueError(
                f"{dearer} can cost more than the list price; set `price_factor` to how many times as much, such as 1.1"
            )
        if unknown := self.usd_per_tool_call.keys() - {"web_search", *self.own_tools()}:
            raise ValueError(f"`usd_per_tool_call` names `{min(unknown)}`, which is not a type in `server_tools`")

    def own_tools(self) -> tuple[str, ...]:
        return ("web_search",) if without_search(self.extra_body) != self.extra_body else ()


class AnthropicSettings(ChatSettings, frozen=True, kw_only=True):
    cache: bool = True


class ResponsesSettings(ChatSettings, frozen=True, kw_only=True):
    server_tools: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        for tool in self.server_tools:
            if not (isinstance(tool.get("type"), str) and re.fullmatch(r"[\w-]{1,64}", tool["type"], re.ASCII)):
                raise ValueError('each of `server_tools` needs a type, such as { type = "web_search" }')
            if tool["type"] in ("function", "custom", "image_generation"):
                raise ValueError(
                    f"`server_tools` takes tools that the provider runs and answers in text, not `{tool['type']}`"
                )
        super().__post_init__()  # it reads the tools' types
        most_calls = self.extra_body.get("max_tool_calls", 1)
        if not isinstance(most_calls, int) or most_calls < 1:
            raise ValueError("`max_tool_calls` in `extra_body` is a whole number from 1 up, such as 5")

    def own_tools(self) -> tuple[str, ...]:
        return (*super().own_tools(), *(tool["type"] for tool in self.server_tools))


class CompletionSettings(ChatSettings, frozen=True, kw_only=True):
    text_tools: bool = True
    template_file: Path | None = None
    eos_token: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.base_url is None:
            raise ValueError('set `base_url`, such as "http://127.0.0.1:8080/v1"')
        if self.max_images:
            raise ValueError("raw completion takes no images, so leave `max_images` out")
