"""Answers that are values of a Python type."""

import re
from typing import Any, cast

import msgspec

from sixgate.gateway.pipeline.requests import OutputFormat
from sixgate.gateway.pipeline.schemas import decode_model, schema_of
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.text import clip

OUTPUT_RETRIES = 2
_PROBLEM_CHARACTERS = 1000


class InvalidOutput(SixgateError):
    """The model's answer does not fit the type that was asked for. `text` is what it wrote."""

    may_quote_user = True

    def __init__(self, problem: str, text: str = "") -> None:
        super().__init__(f"The answer does not fit the output type: {clip(problem, _PROBLEM_CHARACTERS)}")
        self.text = text

    @property
    def correction(self) -> str:
        """What the model is told before it tries again."""
        return f"{self}\nAnswer again, with only the corrected JSON."


class OutputType[T]:
    """How to ask a model for a value of one type, and how to read it. Raises `TypeError` if JSON cannot hold one."""

    def __init__(self, kind: type[T]) -> None:
        schema = schema_of(kind)
        # Providers want an object at the top, so a list or a number goes inside one.
        self._is_wrapped = "properties" not in schema
        self._kind: type = msgspec.defstruct("Answer", [("value", kind)]) if self._is_wrapped else kind
        self.format = OutputFormat(schema_of(self._kind) if self._is_wrapped else schema, checked=True)

    @property
    def instruction(self) -> str:
        """Some servers hold a model to a schema without ever showing it."""
        schema = msgspec.json.encode(self.format.schema).decode()
        return f"Give your final answer as only a JSON object that fits this schema: {schema}"

    def parse(self, text: str) -> T:
        """The value in an answer, which may be in a code fence. Raises `InvalidOutput`."""
        fenced = re.fullmatch(r"```(?:json)?(.*)```", text.strip(), re.DOTALL | re.IGNORECASE)
        try:
            value: Any = msgspec.json.decode(fenced[1] if fenced else text, type=self._kind, dec_hook=decode_model)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidOutput(str(error), text) from None
        return cast("T", value.value if self._is_wrapped else value)
