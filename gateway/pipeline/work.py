"""What a turn is busy with."""

from collections.abc import Iterator
from contextlib import contextmanager


class Work:
    """The steps that a turn and its delegates have begun and not ended, by their paths in the journal."""

    def __init__(self) -> None:
        self._steps: list[str] = []
        self._questions: list[str] = []

    @property
    def only_waits(self) -> bool:
        """Whether all that it does is wait for approval, so that a restart would cost it nothing."""
        return bool(self._questions) and all(
            any(_is_within(question, step) for question in self._questions) for step in self._steps
        )

    @contextmanager
    def doing(self, path: str) -> Iterator[None]:
        """Around a model call, a tool call or a workflow's step."""
        self._steps.append(path)
        try:
            yield
        finally:
            self._steps.remove(path)

    @contextmanager
    def asking(self, path: str) -> Iterator[None]:
        """Around the wait for a person's answer."""
        self._questions.append(path)
        try:
            yield
        finally:
            self._questions.remove(path)


def _is_within(path: str, step: str) -> bool:
    """A delegate's paths go on from that of the call that started it. `0.10` is not within `0.1`."""
    return path.startswith(step) and not path.removeprefix(step)[:1].isdigit()
