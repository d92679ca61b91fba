"""Keeping the parts of trio and aiohttp that Sixgate has no use for out of memory.

Both import all that they offer. A module's `__lazy_modules__` makes its imports of those modules lazy (PEP 810), so a
part still loads if a plugin uses it. `sys.set_lazy_imports_filter` would be shorter, but it cannot tell an ordinary
import from one marked `lazy`, and would make those eager in all other code.

Only the `sixgate` command does this. A program that embeds Sixgate keeps its libraries as they are.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

# A library can be upgraded under a running daemon, and a part that loaded after that might not fit the rest. So these
# are only parts that Sixgate never calls, whole packages, and modules of the standard library.
UNUSED = {
    "aiohttp": {
        "aiohttp.client_middleware_digest_auth",
        "aiohttp.payload_streamer",
        "aiohttp.tracing",
        "email.parser",
        "email.policy",
        "email.utils",
        "html",
        "mimetypes",
        "netrc",
        "urllib.request",
    },
    "email": {"email", "email._encoded_words", "email.charset", "email.utils", "quopri"},
    "encodings": {"stringprep", "unicodedata"},
    "trio": {"idna", "trio._core._mock_clock", "trio._dtls", "trio._highlevel_ssl_helpers", "trio._ssl"},
    "yarl": {"idna"},
}
"""For each package, those of its imports that wait until they are used."""


def defer_unused_parts() -> None:
    """Call this before the libraries are imported."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
    # Python lists a zip file of the standard library that seldom exists, and looking for plugins in it loads `zipfile`.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(".zip") or Path(entry).exists()]


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if _library_of(name) not in UNUSED:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = UNUSED[_library_of(self.name)]
        super().exec_module(module)


def _library_of(module: str) -> str:
    return module.partition(".")[0]
