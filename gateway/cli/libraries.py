"""Keeping the parts of trio, aiohttp and other libraries out of memory until they are used.

They import all that they offer. A module's `__lazy_modules__` makes its imports of those modules lazy (PEP 810), so a
part loads at its first use instead. `sys.set_lazy_imports_filter` would be shorter, but it cannot tell an ordinary
import from one marked `lazy`, and would make those eager in all other code.

Only the `sixgate` command does this. A program that embeds Sixgate keeps its libraries as they are.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

DEFERRED = {
    "aiohttp": {
        "aiohttp",
        "aiohttp._cookie_helpers",
        "aiohttp._websocket.helpers",
        "aiohttp._websocket.reader",
        "aiohttp._websocket.writer",
        "aiohttp.client_middleware_digest_auth",
        "aiohttp.http",
        "aiohttp.http_websocket",
        "aiohttp.multipart",
        "aiohttp.payload_streamer",
        "aiohttp.tracing",
        "email.parser",
        "email.policy",
        "email.utils",
        "html",
        "mimetypes",
        "netrc",
        "tempfile",
        "urllib.request",
    },
    "attr": {"unicodedata"},
    "ctypes": {"tempfile"},
    "email": {
        "email",
        "email._encoded_words",
        "email.base64mime",
        "email.charset",
        "email.encoders",
        "email.quoprimime",
        "email.utils",
        "quopri",
    },
    "encodings": {"stringprep", "unicodedata"},
    "secrets": {"hmac"},
    "sortedcontainers": {"sortedcontainers.sortedset"},
    "traceback": {"codeop", "textwrap", "tokenize"},
    "trio": {
        "idna",
        "trio._core._mock_clock",
        "trio._dtls",
        "trio._file_io",
        "trio._highlevel_open_tcp_listeners",
        "trio._highlevel_open_tcp_stream",
        "trio._highlevel_ssl_helpers",
        "trio._ssl",
        "trio._subprocess",
        "trio._unix_pipes",
    },
    "yarl": {"idna", "unicodedata"},
}
"""For each package, those of its imports that wait until they are used."""


def defer_unused_parts() -> None:
    """Call this before the libraries are imported."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
    # Python lists a zip file of the standard library that seldom exists, and looking for plugins in it loads `zipfile`.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(".zip") or Path(entry).exists()]
    if "typing_extensions" not in sys.modules:
        _import_msgspec_alone()


def _import_msgspec_alone() -> None:
    """msgspec loads `typing_extensions` if it can, for three names that on this Python are those of `typing`."""
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]  # which makes importing it fail
    try:
        import_module("msgspec")
    finally:
        del sys.modules["typing_extensions"]


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if _library_of(name) not in DEFERRED:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = DEFERRED[_library_of(self.name)]
        super().exec_module(module)


def _library_of(module: str) -> str:
    return module.partition(".")[0]
