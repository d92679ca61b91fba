"""From a model's name to the GGUF file that holds it. Nothing here uses the network."""

import os
import re
from pathlib import Path

import msgspec
lazy import platformdirs

from sixgate.plugins.local.jobs import WrongModel

_SEGMENT = r"\w[\w.+-]{0,200}"  # never "..", so a name cannot lead out of the cache
_HUB_NAME = re.compile(rf"(?P<repo>{_SEGMENT}/{_SEGMENT})(?:/(?P<file>(?:{_SEGMENT}/)*{_SEGMENT}\.(?i:gguf)))?", re.A)


class Source(msgspec.Struct, frozen=True):
    """A model's file, and where it comes from."""

    location: Path
    """For a model from the hub, within the cache."""
    repo: str | None = None  # where to fetch it from, while `path` is missing
    file: str | None = None

    @property
    def path(self) -> Path:
        """Where the file is, or will be once it has been fetched."""
        return cache_dir() / self.location if self.repo else self.location


def cache_dir() -> Path:
    return platformdirs.user_cache_path("sixgate") / "models"


def locate(name: str, config_dir: Path) -> Source:
    """Read `owner/repo`, `owner/repo/file.gguf` or a path. A file that exists wins over a hub name."""
    path = config_dir / Path(name).expanduser() if name.startswith("~/") else config_dir / name
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name too long or a folder closed to us
        _require_gguf(path)
        return Source(path)
    hub = _HUB_NAME.fullmatch(name)
    if hub and hub["file"]:
        return Source(Path(name), hub["repo"], hub["file"])
    if hub and not name.lower().endswith(".gguf"):
        return Source(Path(f"{name}.Q8_0.gguf"), hub["repo"])
    raise WrongModel(f"there is no file {path}; name a GGUF file, or owner/repo or owner/repo/file.gguf on the hub")


def _require_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise WrongModel(f"cannot read {path}: {error.strerror}") from error
    if magic != b"GGUF":
        raise WrongModel(f"{path} is not a GGUF file")
