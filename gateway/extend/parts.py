"""The smaller things that a plugin can register."""

import argparse
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import trio

from sixgate.gateway.access.rights import Rights
from sixgate.gateway.history import Conversation
from sixgate.gateway.messages import Incoming
from sixgate.gateway.turn.state import Turn


class ContextSource:
    """Adds to what the model is told. Override either method; one that fails or is slow is left out of that turn."""

    async def instructions(self, turn: Turn) -> str:
        """For the system prompt. Keep it the same from turn to turn, or prompt caches miss."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """For this message only, and stored with it."""
        return ""


@runtime_checkable
class Service(Protocol):
    """Background work. Any stage or channel with this method is run as one, too."""

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Call `task_status.started()` when ready, and run until cancelled, which is after the last turn has ended.

        A failure before that call stops the gateway from starting. After it, the service restarts with backoff.
        """


class CommandCall(Protocol):
    @property
    def argument(self) -> str:
        """What follows the command's name."""

    @property
    def message(self) -> Incoming: ...

    @property
    def rights(self) -> Rights: ...

    @property
    def conversation(self) -> Conversation:
        """Only for a command that is not `immediate`."""

    async def stop(self, *, everyone: bool) -> int:
        """End the sender's (or everyone's) running turn and earlier waiting messages; returns how many messages."""


@dataclass(frozen=True)
class Command:
    """A chat command. `run` returns the reply in Markdown, or raises `Refused`."""

    name: str
    summary: str
    run: Callable[[CommandCall], Awaitable[str]]
    immediate: bool = False
    """Runs at once, beside a running turn, instead of waiting in the session's lane."""


@dataclass(frozen=True)
class CliCommand:
    """A subcommand of `sixgate`. `run` returns the exit code, and finds the `--config` option in `args.config`."""

    name: str
    summary: str
    run: Callable[[argparse.Namespace], Awaitable[int]]
    add_arguments: Callable[[argparse.ArgumentParser], object] | None = None
