"""A case, and the TOML file that holds a list of them."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

import msgspec
lazy import tomli_w

from sixgate.gateway import Config, ConfigError, Settings
from sixgate.gateway.text import read_text

_TITLE_CHARACTERS = 80


class Case(Settings, frozen=True, kw_only=True, omit_defaults=True):
    """A question, or the turns of a conversation, and what must be true of the last answer."""

    name: str = ""
    """What reports call it, in place of the question."""
    ask: tuple[str, ...]
    """The sender's messages, in order."""
    contains: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    """Text that no answer of the conversation may have."""
    cites: tuple[str, ...] = ()
    """Documents, such as `refunds.md` or `handbook/refunds.md`."""
    calls: tuple[str, ...] = ()
    """Tools that the model must call."""
    judge: tuple[str, ...] = ()
    """Sentences about the answer, which a model must find true."""
    agent: str = ""
    sender: str = ""
    """Whose rights apply, as `platform:id`. By default, those of the `user` level."""
    chat: str = ""
    """The group in which it is asked, as `channel:chat_id`. By default it is asked in private."""

    def __post_init__(self) -> None:
        if not self.ask:
            raise ValueError("`ask` needs a question")
        for field in ("ask", "contains", "lacks", "cites", "calls", "judge"):
            if not all(text.strip() for text in getattr(self, field)):
                raise ValueError(f"`{field}` has an empty text")
        for field, shape in (("sender", "platform:id"), ("chat", "channel:chat_id")):
            written = getattr(self, field)
            if written and not all(written.partition(":")):
                raise ValueError(f"write `{field}` as {shape}, not as `{written}`")

    @property
    def has_checks(self) -> bool:
        """Without any, a case passes if it is answered at all."""
        return bool(self.contains or self.lacks or self.cites or self.calls or self.judge)

    @property
    def title(self) -> str:
        """Its name, or else its last question, on one short line."""
        line = " ".join((self.name or self.ask[-1]).split())
        return line if len(line) <= _TITLE_CHARACTERS else f"{line[: _TITLE_CHARACTERS - 1]}…"


class _CaseFile(Settings, frozen=True):
    cases: tuple[Case, ...] = ()


def read_cases(path: Path, config: Config) -> list[Case]:
    """The cases in a file, which is typed by the config's own rules. Raises `ConfigError`."""
    text = read_text(path)
    try:
        cases = config.convert(tomllib.loads(text), _CaseFile, "").cases
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"not valid TOML: {error}", source=str(path)) from None
    except ConfigError as error:
        error.source = str(path)
        raise
    if not cases:
        raise ConfigError('it has no cases; add [[cases]] with `ask = "…"`', source=str(path))
    return list(cases)


def cases_as_toml(cases: Iterable[Case]) -> str:
    """The text of a case file. It can be appended to another."""
    tables = []
    for case in cases:
        fields = msgspec.to_builtins(case)
        for field in ("ask", "judge"):
            if len(fields.get(field, ())) == 1:
                fields[field] = fields[field][0]
        tables.append(f"[[cases]]\n{tomli_w.dumps(fields)}")
    return "\n".join(tables)
