"""A model's own Jinja template. It comes from whoever published the model, so it runs in a sandbox."""

import datetime
import json
import logging
import re
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import trio
from jinja2.exceptions import SecurityError, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec import Struct

from sixgate.gateway import ConfigError, ModelError
from sixgate.plugins.providers.completion.templates import Markers, RawPrompt, Turns

log = logging.getLogger(__name__)

_MARKER = re.compile(r"<</?SYS>>|</?[A-Za-z_|:]{1,40}>|\[/?[A-Z_]{2,40}\]")
_TRAINING_TAGS = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")


class _Token(Struct):
    content: str


class _Named(Struct):
    name: str
    template: str


class _TokenizerConfig(Struct):
    chat_template: str | list[_Named]
    bos_token: str | _Token | None = None
    eos_token: str | _Token | None = None


class JinjaTemplate:
    """Rendered as Hugging Face's `apply_chat_template` does, which is what such templates are written for."""

    def __init__(self, source: str, eos_token: str = "", bos_token: str = "") -> None:
        if "eos_token" in source and not eos_token:
            raise ValueError("the template uses `eos_token`, so set that too")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False} | options)
        environment.globals |= {
            "raise_exception": _refuse,
            "strftime_now": lambda form: datetime.date.today().strftime(form),
        }
        # The server puts the start token in front by itself, and a second one makes replies worse.
        self._bos_token, self._stop = bos_token, (eos_token,) if eos_token else ()
        self._template = environment.from_string(
            _TRAINING_TAGS.sub(lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source),
            globals={"bos_token": bos_token, "eos_token": eos_token, "add_generation_prompt": True, "tools": None},
        )
        self._markers = Markers({*_MARKER.findall(source), eos_token, bos_token})

    async def render(self, turns: Turns) -> RawPrompt:
        """In a thread, so that a slow template runs into the call's deadline and holds up no other chat."""
        try:
            text = await trio.to_thread.run_sync(self._fill, self._markers.defused(turns), abandon_on_cancel=True)
        except Exception as error:  # a template is a program, and can raise anything
            raise ModelError("rejected", f"the chat template failed: {error}") from None
        return RawPrompt(text.removeprefix(self._bos_token), self._stop)

    def _fill(self, turns: Turns) -> str:
        try:
            return self._template.render(messages=turns)
        except TemplateError as error:
            if isinstance(error, SecurityError) or len(turns) < 2 or turns[0]["role"] != "system":
                raise
        system, first, *rest = turns  # some models have no system role
        return self._template.render(
            messages=[first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
        )


class TemplateFile:
    """Follows a file, so that saving it swaps the template while the daemon runs."""

    def __init__(self, path: Path, eos_token: str) -> None:
        self._path, self._eos_token = path, eos_token
        self._version = self._stamp()
        self._template = self._load()

    async def render(self, turns: Turns) -> RawPrompt:
        if (version := self._stamp()) != self._version:
            self._version = version
            try:
                self._template = self._load()
            except ConfigError as error:
                log.warning("Keeping the previous chat template: %s", error)
        return await self._template.render(turns)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _load(self) -> JinjaTemplate:
        try:
            source = self._path.read_text(encoding="utf-8-sig")
            config = _TokenizerConfig(source)
            if self._path.suffix.lower() == ".json":
                config = msgspec.json.decode(source, type=_TokenizerConfig)
            eos_token = self._eos_token or _spelled(config.eos_token)
            return JinjaTemplate(_default(config.chat_template), eos_token, _spelled(config.bos_token))
        except (OSError, ValueError, TemplateError, RecursionError) as error:
            raise ConfigError(f"`template_file` {self._path} is no usable chat template: {error}") from None


def _default(templates: str | list[_Named]) -> str:
    source = (
        templates if isinstance(templates, str) else next((t.template for t in templates if t.name == "default"), "")
    )
    if "messages" not in source:
        raise ValueError("it never reads `messages`")
    return source


def _spelled(token: str | _Token | None) -> str:
    return token.content if isinstance(token, _Token) else token or ""


def _refuse(message: Any) -> NoReturn:
    raise TemplateError(str(message))
