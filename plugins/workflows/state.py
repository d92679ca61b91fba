"""What steps pass along, and the templates that read it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
lazy from jinja2 import StrictUndefined, TemplateSyntaxError
lazy from jinja2.sandbox import ImmutableSandboxedEnvironment

from sixgate.gateway import Refused, encode_model, notice

State = dict[str, Any]
"""`input`, the latest output as `last`, each step's output by its name, and `transcript`: what agents have said."""

Formula = str | Callable[[Mapping[str, Any]], Any]
"""A sandboxed Jinja template or expression, or a function of the state, async or not."""

RESERVED = ("input", "last", "transcript", "round")
_LONGEST_TEXT = 1_000_000


class StepFailed(Refused):
    def __init__(self, step: str, reason: str) -> None:
        super().__init__(notice(t"The step `{step}` failed: {reason}"))
        self.step = step


@functools.cache
def _environment() -> Any:
    return ImmutableSandboxedEnvironment(undefined=StrictUndefined)


def compiled(formula: Formula, *, expression: bool = False) -> Callable[[State], Awaitable[Any]]:
    """Raises `ValueError` for a template that is not valid. The state's text is only ever data to it."""
    function: Callable[[Mapping[str, Any]], Any]
    if isinstance(formula, str):
        try:
            jinja = _environment()
            function = (
                jinja.compile_expression(formula, undefined_to_none=False)
                if expression
                else jinja.from_string(formula).render
            )
        except TemplateSyntaxError as error:
            raise ValueError(f"not valid Jinja: {error.message}") from None
    else:
        function = formula

    async def evaluate(state: State) -> Any:
        result = function(state)
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, str) and len(result) > _LONGEST_TEXT:
            raise Refused(f"it made more than {_LONGEST_TEXT:,} characters")
        return result

    return evaluate


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=encode_model).decode()
