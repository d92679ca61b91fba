"""The events that carry a turn's text: what a model writes, and a tool call's arguments and result."""

from collections.abc import Callable

from sixgate.gateway.pipeline.tool import JsonObject, Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.events import Content, EventSource, EventType, Scope, Span, Subscription
from sixgate.gateway.values.text import clip, valid_unicode

_DEEPEST = 32
_SHARE_PER_EVENT = 256


def _readers(engine: Engine, turn: Turn, scope: Scope) -> list[Subscription]:
    """The subscribers who may see this text. There are none while an interceptor has yet to screen the reply."""
    if not engine.events.has_readers or turn.draft.unseen:
        return []
    if engine.interceptors_with["outgoing"]:
        return []
    origin = turn.origin
    source = EventSource(scope, origin.session, turn.id, origin.sender, turn.rights, delegated=bool(turn.callers))
    return engine.events.readers_of(source)


class TokenEvents:
    """Reports one model call's text as it is written. It reads the draft, so it shows no more than a reply would."""

    def __init__(self, engine: Engine, turn: Turn, component: str, readers: list[Subscription]) -> None:
        self._engine = engine
        self._turn = turn
        self._component = component
        self._readers = readers
        self._start = len(turn.draft.text)
        self._sent = ""
        self._written = 0
        self._unreported = 0

    @classmethod
    def if_wanted(cls, engine: Engine, turn: Turn, component: str) -> TokenEvents | None:
        """None if nobody may read them."""
        readers = _readers(engine, turn, "llm_request")
        return cls(engine, turn, component, readers) if readers else None

    def wrote(self, delta: str) -> None:
        """Call it when the draft has grown by `delta`."""
        self._written += len(delta)
        self._unreported += len(delta)
        # Each report reads the whole text, so a long one goes out in larger pieces.
        if self._unreported >= self._written // _SHARE_PER_EVENT:
            self._unreported = 0
            text = valid_unicode(self._turn.draft.text[self._start :])
            self._report(self._engine.redact.growing(text).strip())

    def finish(self, text: str) -> None:
        """Report what was held back of the call's whole `text`."""
        self._report(self._engine.redact(valid_unicode(self._turn.draft.fit_to_show(text))).strip())

    def _report(self, text: str) -> None:
        if text == self._sent:
            return
        keep = len(self._sent) if text.startswith(self._sent) else 0
        self._sent = text
        content = Content({"text": text[keep:], "keep": keep}, self._readers)
        turn = self._turn
        self._engine.events.emit(
            "llm_request", "progress", self._component, None, turn.origin.session, turn.id, content=content
        )


class CallEvents:
    """Reports one tool call, from its wait for approval to its result."""

    def __init__(self, engine: Engine, turn: Turn, tool: Tool, arguments: JsonObject, path: str) -> None:
        self._engine = engine
        self._turn = turn
        self._tool = tool
        self._arguments = arguments
        self._path = path
        self._is_pending = False

    def waiting(self) -> None:
        """The call waits for somebody's approval."""
        if not self._is_pending:
            self._is_pending = True
            self._emit("pending", self._with_arguments())

    def close(self) -> None:
        """Report a call that waited and never ran as canceled."""
        if self._is_pending:
            self._emit("canceled", None)

    def running(self) -> Span:
        """The block in which the tool runs."""
        self._is_pending = False
        turn = self._turn
        span = self._engine.events.span("tool", self._tool.name, turn.origin.session, turn.id, call=self._path)
        span.content = self._with_arguments()
        return span

    def with_result(self, text: str) -> Content | None:
        """The content of the call's last event."""
        readers = _readers(self._engine, self._turn, "tool")
        if not readers:
            return None
        return Content({"result": clip(self._engine.redact(valid_unicode(text)), self._tool.max_output)}, readers)

    def _with_arguments(self) -> Content | None:
        readers = _readers(self._engine, self._turn, "tool")
        return Content({"arguments": _redacted(self._arguments, self._engine.redact)}, readers) if readers else None

    def _emit(self, type: EventType, content: Content | None) -> None:
        turn = self._turn
        self._engine.events.emit(
            "tool", type, self._tool.name, {"call": self._path}, turn.origin.session, turn.id, content=content
        )


def _redacted(value: object, redact: Callable[[str], str], depth: int = 0) -> object:
    """A copy of a JSON value without secrets, which encoding it first would disguise."""
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, dict):
        return {redact(key): _redacted(each, redact, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, redact, depth + 1) for each in value]
    clean = redact(str(value))
    return value if clean == str(value) else clean
