"""What goes into the prompt: the assembler, the context strategies and the time."""

from collections.abc import Callable, Iterable, Mapping

from sixgate.gateway import Assembler, ContextSource, ContextStrategy, hookimpl
from sixgate.plugins.context.assembler import BudgetAssembler, SlidingWindow
from sixgate.plugins.context.clock import Clock


@hookimpl
def sixgate_assemblers() -> Mapping[str, Callable[..., Assembler]]:
    return {"budget": BudgetAssembler}


@hookimpl
def sixgate_strategies() -> Mapping[str, Callable[..., ContextStrategy]]:
    return {"window": SlidingWindow}


@hookimpl
def sixgate_context() -> Iterable[ContextSource]:
    return [Clock()]
