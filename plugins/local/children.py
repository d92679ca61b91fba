"""Starting, hearing and reaping the programs in `child/`."""

import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec

import msgspec
import trio

from sixgate.plugins.local.jobs import ANSWER_MARK, Answer, Fetch, LocalModelError, Serve, WrongModel

_ANSWER = re.compile(re.escape(ANSWER_MARK) + rb"(\{.*\})\n")
_LOG_PREFIX = re.compile(r"^[\d.]+ [EW] ", re.MULTILINE)  # llama.cpp's clock and level
_KEPT_OUTPUT_BYTES = 8192
_EXIT_SECONDS = 3

# HF_TOKEN and HF_ENDPOINT are absent on purpose: we use no key or endpoint that the config does not name.
_INHERITED = re.compile(
    r"HOME|PATH|TMPDIR|TERM|LANG|LC_\w+|PYTHON(HOME|PATH|USERBASE|DONTWRITEBYTECODE)|(DY)?LD_LIBRARY_PATH"
    r"|SSL_CERT_(FILE|DIR)|(CUDA|HIP|GGML_VK)_VISIBLE_DEVICES"
    r"|HF_HUB_(OFFLINE|ETAG_TIMEOUT|DOWNLOAD_TIMEOUT|DISABLE_PROGRESS_BARS)"
)
_HUB_SWITCHES = {
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",  # Xet has an HTTP client and a cache of its own
    "HF_HUB_VERBOSITY": "error",
}


def require_extra() -> None:
    missing = [name for name in ("gguf", "huggingface_hub", "numpy", "xllamacpp") if find_spec(name) is None]
    if missing:
        raise LocalModelError(f"{missing[0]} is not installed; install Sixgate with its `local` extra")


def child_environment(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if _INHERITED.fullmatch(name)} | _HUB_SWITCHES


class Child:
    def __init__(self, process: trio.Process) -> None:
        self._process = process
        self._output = b""

    async def answer(self) -> str:
        """The job's result. Raises `LocalModelError` if the child fails or dies first."""
        while not (found := _ANSWER.search(self._output)):
            if not await self._read():
                raise LocalModelError(await self.ending())
        self._output = _ANSWER.sub(b"", self._output)
        answer = msgspec.json.decode(found[1], type=Answer)
        if answer.error is None:
            return answer.result
        with trio.move_on_after(_EXIT_SECONDS):
            await self.ending()  # llama.cpp logs from a thread, so its reasons may trail the answer
        raise (WrongModel if answer.wrong_model else LocalModelError)(self._with_last_lines(answer.error))

    async def ending(self) -> str:
        """Wait until the child ends, and say how it did."""
        while await self._read():
            pass
        code = await self._process.wait()
        return self._with_last_lines(f"its process ended {'on signal' if code < 0 else 'with status'} {abs(code)}")

    async def _read(self) -> bool:
        assert self._process.stdout
        data = await self._process.stdout.receive_some()
        self._output = self._output[-_KEPT_OUTPUT_BYTES:] + data
        return bool(data)

    def _with_last_lines(self, message: str) -> str:
        text = _LOG_PREFIX.sub("", self._output.decode(errors="replace"))
        lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        return f"{message}: {' | '.join(lines[-6:])}" if lines else message


@asynccontextmanager
async def spawn(job: Fetch | Serve) -> AsyncIterator[Child]:
    """Run the job in a child, which is ended and reaped on the way out."""
    fetching = isinstance(job, Fetch)
    process = await trio.lowlevel.open_process(
        # -P keeps the working directory's files from shadowing our imports.
        [sys.executable, "-P", "-m", f"{__package__}.child.{'fetch' if fetching else 'serve'}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if fetching else subprocess.STDOUT,  # the download draws its own progress bar
        env=child_environment(os.environ),
        start_new_session=True,  # the terminal's Ctrl-C stops a reply, not the model
    )
    assert process.stdin and process.stdout
    try:
        with suppress(trio.BrokenResourceError):  # it died at once; `answer` will say why
            await process.stdin.send_all(msgspec.json.encode(job) + b"\n")
        yield Child(process)
    finally:
        with trio.CancelScope(shield=True):
            await _reap(process)
            await process.stdin.aclose()
            await process.stdout.aclose()


async def _reap(process: trio.Process) -> None:
    process.terminate()
    with trio.move_on_after(_EXIT_SECONDS):
        await process.wait()
    process.kill()
    await process.wait()
