"""From a file and the environment to plain tables."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import yaml

from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.text import child_key

Table = dict[str, Any]

MAX_FILE_BYTES = 4 * 2**20
MAX_VALUES = 500_000
MAX_DEPTH = 32
SECRETS_FOLDER = "secrets"
OVERRIDE_PREFIX = "SIXGATE__"
_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_held_secrets: dict[Path, dict[str, str]] = {}


def read_text(path: Path) -> str:
    """The text of a file that an operator wrote. Raises `ConfigError` if it cannot be read."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB")
    return text


def secrets_beside(folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """One to a file, named as a variable is: in `secrets` beside the config, and in systemd's credentials."""
    found = dict(_held_secrets.get(folder, {}))
    for place in (folder / SECRETS_FOLDER, *map(Path, filter(None, [environ.get("CREDENTIALS_DIRECTORY")]))):
        if os.access(place, os.R_OK | os.X_OK):  # under systemd only root may read the first, and hands it on
            found |= {
                file.name: read_text(file).strip()
                for file in place.glob("*")
                if file.name.isidentifier() and file.is_file()
            }
    return found


def hold_secrets(folder: Path) -> None:
    """Keep them in memory, for a process that is about to lose the right to read them."""
    _held_secrets[folder] = secrets_beside(folder, {})


def read_table(path: Path) -> Table:
    text = read_text(path)
    try:
        table = _parse_yaml(text) if path.suffix.lower() in (".yaml", ".yml") else tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"not valid TOML: {error}") from None
    except RecursionError:
        raise ConfigError(f"nested more than {MAX_DEPTH} deep") from None
    if not isinstance(table, dict):
        raise ConfigError("the file must hold sections such as `agents` and `providers`")
    return table


def _parse_yaml(text: str) -> object:
    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            # PyYAML lets a repeated key replace the first in silence, which could drop a restriction.
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise ConfigError(f"line {key.start_mark.line + 1} repeats the key `{key.value}`")
                seen.add(str(key.value))
            return super().construct_mapping(node, deep)

    # YAML 1.1 reads 10:30 as 630, and 0101 as 65. A setting that wants a number converts the text.
    Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: _as_typed(node.value))
    try:
        return yaml.load(text, Loader) or {}
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a secret
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"not valid YAML: {error.problem} (at line {line})") from None
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"not valid YAML: {error}") from None


def _as_typed(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[-+]?(0|[1-9][0-9_]*)", text) else text


def spelling(name: str) -> str:
    """Keys are the same in any letter case, and with `-` for `_`."""
    return name.lower().replace("-", "_")


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> Table:
    """Lay one table over another; tables within are merged too."""
    table = dict(below)
    existing = {spelling(name): name for name in below}
    for name, value in above.items():
        name = existing.get(spelling(name), name)
        under = table.get(name)
        table[name] = merged(under, value) if isinstance(under, dict) and isinstance(value, dict) else value
    return table


def with_overrides(table: Table, environ: Mapping[str, str]) -> Table:
    """`SIXGATE__HTTP__PORT=9000` sets `http.port`. A list is written as JSON."""
    for variable in sorted(name for name in environ if name.startswith(OVERRIDE_PREFIX)):
        value: Any = environ[variable]
        if value.startswith("["):
            try:
                value = json.loads(value)
            except ValueError:
                raise ConfigError('a list is written as JSON, such as ["a", "b"]', source=f"${variable}") from None
        for name in reversed(variable.removeprefix(OVERRIDE_PREFIX).lower().split("__")):
            value = {name: value}
        table = merged(table, value)
    return table


def expanded(table: Mapping[Any, Any], environ: Mapping[str, str]) -> Table:
    """A copy of bounded size, with text keys and with `${VAR}` and `${VAR:-default}` filled in."""
    visited = 0

    def visit(value: Any, key: str, depth: int) -> Any:
        nonlocal visited
        visited += 1
        if visited > MAX_VALUES or depth > MAX_DEPTH:  # YAML aliases can multiply a small file
            raise ConfigError(f"more than {MAX_VALUES:,} values, or nested more than {MAX_DEPTH} deep")
        if isinstance(value, Mapping):
            return {str(name): visit(item, child_key(key, name), depth + 1) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [visit(item, f"{key}[{index}]", depth + 1) for index, item in enumerate(value)]
        if isinstance(value, str):
            return _REFERENCE.sub(lambda reference: _look_up(reference, environ, key), value)
        return value

    copy: Table = visit(table, "", 0)
    return copy


def _look_up(reference: re.Match[str], environ: Mapping[str, str], key: str) -> str:
    if (name := reference["name"]) is None:
        return "${"
    value = environ.get(name) or reference["default"]
    if value is None:
        fix = f"set it, or save the value as `{SECRETS_FOLDER}/{name}` beside the config file"
        raise ConfigError(f"the environment variable {name} is unset or empty; {fix}", key=key)
    return value
