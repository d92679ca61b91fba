"""The line editor. It owns the terminal for the whole chat, so that one can type while a reply is on its way."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio
from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

PROMPT = "> "


class Editor:
    """prompt_toolkit runs on asyncio, so it gets a thread; `run` and `show` are for the trio side."""

    def __init__(
        self,
        history: Path,
        *,
        on_line: Callable[[str], None],
        on_interrupt: Callable[[], None],
        on_leave: Callable[[], None],
    ) -> None:
        self._on_line, self._on_interrupt, self._on_leave = on_line, on_interrupt, on_leave
        self._trio = trio.lowlevel.current_trio_token()
        history.touch(0o600)
        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # nothing here needs the cursor's row, and some terminals never tell
        self._session: PromptSession[None] = PromptSession(
            PROMPT,
            history=FileHistory(history),
            key_bindings=self._key_bindings(),
            prompt_continuation=" " * len(PROMPT),
            erase_when_done=True,
            output=output,
        )
        self._session.default_buffer.accept_handler = self._submit
        self._app = self._session.app

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Run until cancelled or the terminal closes. Either way, the terminal's modes are restored first."""
        running = trio.Event()

        def prompt() -> None:
            with suppress(EOFError):
                self._session.prompt(pre_run=partial(self._trio.run_sync_soon, running.set))

        async def host_prompt() -> None:
            try:
                await trio.to_thread.run_sync(prompt)
            finally:
                running.set()
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(host_prompt)
            try:
                with trio.CancelScope(shield=True):  # a prompt cannot be closed before it runs
                    await running.wait()
                task_status.started()
                await trio.sleep_forever()
            finally:
                self._in_thread(self._close)

    def show(self, lines: list[str], live: list[str], status: str) -> None:
        """Print `lines` for good. Below them go `live` and the prompt, with `status` in it while it is empty."""

        def draw() -> None:
            self._session.message = ANSI("\n".join([*live, "", PROMPT]) if live else PROMPT)
            self._session.placeholder = [("dim", status)]
            self._print(lines)

        self._in_thread(draw)

    def print(self, lines: list[str]) -> None:
        """Safe in any thread."""
        self._in_thread(partial(self._print, lines))

    def _in_thread(self, work: Callable[[], None]) -> None:
        if loop := self._app.loop:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(work, context=self._app.context)

    def _print(self, lines: list[str]) -> None:
        if lines:
            self._app.renderer.erase()
            self._app.output.write_raw("\n".join(lines) + "\n")
            self._app.output.flush()
        self._app.invalidate()

    def _close(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit()

    def _submit(self, buffer: Buffer) -> bool:
        self._trio.run_sync_soon(self._on_line, buffer.text)
        return False  # empty the buffer, and go on

    def _key_bindings(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("c-c")
        def interrupt(event: KeyPressEvent) -> None:
            event.current_buffer.reset()
            self._trio.run_sync_soon(self._on_interrupt)

        @keys.add("c-d", filter=Condition(lambda: not self._session.default_buffer.text))
        def leave(event: KeyPressEvent) -> None:
            self._trio.run_sync_soon(self._on_leave)

        @keys.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        return keys
