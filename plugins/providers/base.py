"""What the wire protocols have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit

import trio
from msgspec import structs

from sixgate.gateway import (
    Completion,
    ConfigError,
    Http,
    ModelDescription,
    ModelFacts,
    ModelRequest,
    Progress,
    Tool,
    Usage,
)
from sixgate.plugins.providers import demands, facts, names, schemas, surcharges, table
from sixgate.plugins.providers.endpoint import Endpoint, ResponseDecoder
from sixgate.plugins.providers.own_tools import may_offer, without_search
from sixgate.plugins.providers.partial import PartialCompletion
from sixgate.plugins.providers.presets import Preset, preset_at
from sixgate.plugins.providers.settings import ChatSettings
from sixgate.plugins.providers.transcript import Transcript
lazy from sixgate.plugins.providers import text_tools
lazy from sixgate.plugins.providers.lookups import LOOKUPS

Json = dict[str, Any]


class HttpTransport(ABC):
    path: ClassVar[str]

    def __init__(self, settings: ChatSettings, http: Http, preset: Preset | None = None) -> None:
        self._settings = settings
        self._preset = preset or preset_at(settings.base_url)
        self._url = self._locate()
        self._extra_without_search = without_search(settings.extra_body)
        key = settings.api_key
        if not (key or settings.headers) and self._preset.is_vendor_at(self._url):
            raise ConfigError('set `api_key`, such as "${MY_KEY}"; no key is taken from the environment unasked')
        custom = {name.lower(): value for name, value in settings.headers.items()}
        self._endpoint = Endpoint(http, self._url, self._headers(key) | custom, [key, *custom.values()])

    def describe(self, name: str) -> ModelFacts:
        description = facts.describe(name, self._preset, self._url, self._settings)
        if factor := self._settings.price_factor:
            changes = tuple(
                structs.replace(change, price=surcharges.multiplied(change.price, factor))
                for change in description.price_changes
            )
            price = surcharges.multiplied(description.price, factor)
            description = structs.replace(description, price=price, price_changes=changes)
        return self._with_look_up(description, name)

    def tool_allowance(self, request: ModelRequest) -> Usage:
        """The fee for a search that the request itself brings about."""
        return Usage(fees=self._search_fee(request) or 0)

    def _search_fee(self, request: ModelRequest) -> float | None:
        """US dollars, or None if neither the model nor `extra_body` has this request search the web."""
        usual = None if self._preset.self_hosted else surcharges.built_in_search_usd(request.model.name)
        if usual is None and self._extra_body_searches(request):
            usual = surcharges.SEARCH_USD
        return None if usual is None else self._settings.usd_per_tool_call.get("web_search", usual)

    def _extra_body_searches(self, request: ModelRequest) -> bool:
        return self._extra_without_search != self._settings.extra_body and may_offer("web_search", request)

    async def look_up(self, name: str) -> ModelFacts:
        url = urlsplit(self._url)
        base = url._replace(path=url.path.removesuffix(self.path))
        told = await LOOKUPS[self._vendor()](self._endpoint, base, name)
        if factor := self._settings.price_factor:
            told = structs.replace(told, price=surcharges.multiplied(told.price, factor))
        # An operator who set a window may want less than the server offers, but cannot have more.
        ceiling = self._settings.context_tokens
        if told.context_tokens and ceiling and ceiling == self.describe(name).context_tokens:
            told = structs.replace(told, context_tokens=min(told.context_tokens, ceiling))
        return structs.replace(told, tools=True) if self._settings.text_tools else told

    def _with_look_up(self, description: ModelDescription, name: str) -> ModelDescription:
        match self._vendor():
            case "openrouter":
                return structs.replace(description, look_up="limits and price")
            case "ollama" | "llamacpp":
                return structs.replace(description, look_up="limits")
            # For a listed model the table is the better source, as it ends the window where the price rises.
            case "anthropic" if name.startswith("claude-") and not table.find("anthropic", name):
                return structs.replace(description, look_up="limits")
        return description

    def _vendor(self) -> str:
        """Whose API is served here. An unknown host that speaks Messages may be a proxy for Anthropic."""
        return self._preset.name or ("anthropic" if self.path == "/messages" else "")

    def unfit_tools(self, name: str, tools: Sequence[Tool]) -> dict[str, str]:
        """The tools that requests to this model leave out, by name, each with the reason."""
        if self._settings.text_tools:
            return {}
        return schemas.unfit_tools(tools, schemas.dialect_for(name, self._vendor()))

    async def complete(self, request: ModelRequest, progress: Progress) -> Completion:
        if request.output_format is None or self._takes_output_format(request):
            return demands.held_to(request, await self._complete(request, progress))
        completion = await self._complete(demands.with_answer_tool(request), progress)
        return demands.held_to(request, demands.with_answer_as_text(completion))

    def _takes_output_format(self, request: ModelRequest) -> bool:
        """Most servers hold all that the model writes to the format, which leaves it no way to call a tool."""
        if not request.tools:
            return True
        return self._preset.name in ("openai", "azure", "xai") and not self._settings.text_tools

    async def _complete(self, request: ModelRequest, progress: Progress) -> Completion:
        if request.tools and not self._settings.text_tools:
            request = schemas.with_fitted_tools(request, schemas.dialect_for(request.model.name, self._vendor()))
        demands.check_tool_choice(request)
        in_text = self._settings.text_tools and bool(request.tools)
        if in_text:
            request = text_tools.with_text_calls(request)
        elif self._cannot_replay_calls(request):
            request = text_tools.with_calls_narrated(request)
        transcript = Transcript(request, self.path, self._preset, self._image_limit(request))
        reply = PartialCompletion(progress, text_calls=in_text, may_think_unseen=self._may_think_unseen(request))
        body = await self._body(transcript, reply)
        if transcript.has_images:  # encoding them and then the whole body would hold the event loop too long at once
            await trio.lowlevel.checkpoint()
        search_fee = self._search_fee(request)
        if search_fee is not None:  # not every provider says whether it searched
            reply.read_outside_text = True
            reply.search_fee = search_fee
        extra = self._settings.extra_body if self._extra_body_searches(request) else self._extra_without_search
        extra = _within_output(extra, request.output_tokens)
        return await self._endpoint.call(extra | body, self._reader(transcript, reply), reply)

    @abstractmethod
    async def _body(self, transcript: Transcript, reply: PartialCompletion) -> Json: ...

    @abstractmethod
    def _reader(self, transcript: Transcript, reply: PartialCompletion) -> ResponseDecoder: ...

    def _may_think_unseen(self, request: ModelRequest) -> bool:
        """A proxy may serve Claude under any name."""
        effort = request.inference.reasoning_effort
        return self._vendor() == "anthropic" or names.may_think_unseen(request.model.name, effort)

    def _cannot_replay_calls(self, request: ModelRequest) -> bool:
        return self._settings.text_tools or not request.model.tools

    def _image_limit(self, request: ModelRequest) -> int:
        return (self._settings.max_images or self._preset.max_images) if request.model.vision else 0

    def _headers(self, key: str) -> dict[str, str]:
        header = self._preset.key_header
        return {header: f"Bearer {key}" if header == "authorization" else key} if key else {}

    def _locate(self) -> str:
        """`base_url` may be a bare host (for a preset), have a query, or be the whole address."""
        if self._settings.base_url is None and "RESOURCE" in self._preset.base_url:
            raise ConfigError(f'set `base_url` to your own resource, as in "{self._preset.base_url}"')
        url = urlsplit(self._settings.base_url or self._preset.base_url)
        root = url.path.rstrip("/").removesuffix(self.path) or urlsplit(self._preset.base_url).path
        return url._replace(path=self._full_path(root)).geturl()

    def _full_path(self, root: str) -> str:
        return root + self.path


def sampling(request: ModelRequest) -> Json:
    """`temperature` and `top_p`, which every protocol spells alike."""
    inference = request.inference
    if not names.takes_sampling(request.model.name, inference.reasoning_effort):
        return {}
    if inference.temperature is not None and names.is_claude(request.model.name):
        return {"temperature": inference.temperature}  # From Opus 4.1 on, Claude refuses the two together.
    given = (("temperature", inference.temperature), ("top_p", inference.top_p))
    return {name: value for name, value in given if value is not None}


def _within_output(extra_body: Json, tokens: int) -> Json:
    """A server may prefer another name for the maximum to the one that is sent, and only `tokens` are paid for."""
    fitted = dict(extra_body)
    for name in extra_body.keys() & {"max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict"}:
        value = extra_body[name]
        if not (isinstance(value, int) and 0 < value <= tokens):
            fitted[name] = tokens
    return fitted
