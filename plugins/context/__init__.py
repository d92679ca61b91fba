"""What goes into the prompt: the assembler, the context strategies and the time."""

from collections.abc import Callable, Iterable, Mapping

from sixgate.gateway import Assembler, Command, ContextSource, ContextStrategy, Host, hookimpl, notice
from sixgate.plugins.context.assembler import BudgetAssembler
from sixgate.plugins.context.clock import Clock
from sixgate.plugins.context.novelty import NoveltyAware
from sixgate.plugins.context.summary import Summarising
from sixgate.plugins.context.window import SlidingWindow
lazy from sixgate.plugins.context import commands


@hookimpl
def sixgate_assemblers() -> Mapping[str, Callable[..., Assembler]]:
    return {"budget": BudgetAssembler}


@hookimpl
def sixgate_strategies() -> Mapping[str, Callable[..., ContextStrategy]]:
    return {"window": SlidingWindow, "summary": Summarising, "novelty": NoveltyAware}


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return [Clock(host)]


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return [
        Command(
            "pin",
            notice("pin the last exchange or a note, so that I always see it"),
            lambda call: commands.pin(host, call),
            changes_session=True,
        ),
        Command(
            "unpin",
            notice("list the pins, or remove one or `all`"),
            lambda call: commands.unpin(host, call),
            changes_session=True,
        ),
        Command(
            "compact",
            notice("summarise the conversation to make room"),
            lambda call: commands.compact(host, call),
            changes_session=True,
            uses_model=True,
        ),
        Command(
            "context",
            notice("show the conversation's size, or choose how it is trimmed"),
            lambda call: commands.context(host, call),
            changes_session=True,
        ),
    ]
