"""The failures that cross module boundaries. Each one's text is a sentence that a person can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal


class SixgateError(Exception):
    """An expected failure, shown as one line and without a traceback."""

    may_quote_user = False
    """Whether its text can hold a person's words or a file's name, and so stays out of the log."""


class ConfigError(SixgateError):
    """A wrong or missing setting. The command exits with 78."""

    def __init__(self, problem: str, *, key: str = "", source: str = "") -> None:
        super().__init__(problem)
        self.problem, self.key, self.source = problem, key, source

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, self.key, self.problem)))


class StoreError(SixgateError):
    """The store could not commit, so nothing of the operation happened."""


class Refused(SixgateError):
    """Ends a turn or a command. The text goes to the sender as it is."""

    may_quote_user = True


class HttpError(SixgateError):
    """No complete response arrived. The text names the host, never the path, which may hold a token."""

    def __init__(self, problem: str, *, maybe_received: bool = True) -> None:
        super().__init__(problem)
        self.maybe_received = maybe_received


class ResponseTooLarge(HttpError):
    """A response's body is longer than the caller allows, so another try would fail too."""


class SocketClosed(HttpError):
    """A WebSocket has ended. `code` is the close code, which is 1006 if the other end gave none."""

    def __init__(self, code: int = 1006) -> None:
        reason = ", or stopped answering pings" if code == 1006 else f" with code {code}"
        super().__init__(f"the socket was closed{reason}")
        self.code = code


ModelFault = Literal["unavailable", "rate_limit", "timeout", "broken", "overflow", "auth", "billing", "rejected"]
"""The ways in which a model call can fail."""


class ModelError(SixgateError):
    """A model call failed. `fault` decides on retries and on what the sender is told; the text is for the log."""

    def __init__(
        self,
        fault: ModelFault,
        detail: str,
        *,
        retry_after: float | None = None,
        window: int | None = None,
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(detail)
        self.maybe_billed = maybe_billed
        """The connection was lost when the provider may have had the request."""
        self.fault, self.retry_after = fault, retry_after
        self.window = window
        """With `overflow`, the model's real context size in tokens, if the provider said."""


class DeliveryError(SixgateError):
    """A channel could not send one part. The outbox is the only layer that retries."""

    def __init__(
        self, problem: str, *, permanent: bool = False, retry_after: float | None = None, maybe_sent: bool = False
    ) -> None:
        super().__init__(problem)
        self.permanent, self.retry_after, self.maybe_sent = permanent, retry_after, maybe_sent


class FatalError(SixgateError):
    """A channel or service cannot work until the operator acts (a revoked token, say), so it is not restarted."""


class Unreadable(SixgateError):
    """Its text completes the sentence "cannot read this file: …"."""

    may_quote_user = True


def first_error(error: BaseException) -> BaseException:
    """What went wrong, from inside the exception groups that nurseries wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


@contextmanager
def ungrouped() -> Iterator[None]:
    """Let a lone error out of a nursery as itself, so that callers can catch it by its own type."""
    try:
        yield
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
        raise error from error.__cause__
