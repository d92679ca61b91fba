"""Reads a provider's error, from an HTTP status or from inside a stream, as a fault that the gateway can act on."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any
lazy from email.utils import parsedate_to_datetime

import msgspec

from sixgate.gateway import ModelError, ModelFault

_BY_STATUS: dict[int, ModelFault] = {
    401: "auth",
    402: "billing",
    403: "auth",
    408: "timeout",
    409: "unavailable",
    413: "overflow",
    429: "rate_limit",
}
# Providers send these two under ordinary statuses (400, 403, 429, 500), so the wording outranks the status.
_BILLING = (
    r"insufficient_quota|credit.balance|usage_limit_exceeded|spend_limit_|billing_error|billing_hard_limit"
    r"|insufficient (balance|credits)|specified (workspace )?api usage limits"
)
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|request_too_large|maximum (context|prompt) length|prompt is too long"
    r"|exceeds? (the )?(available )?context|context (size|length|window) (has been |was |is )?exceeded"
    r"|exceeds the maximum number of tokens|than the context length|reduce the length of the messages"
)
_WINDOW = (
    r"maximum (?:context|prompt) length (?:is|of) (\d+)"  # OpenAI, vLLM, DeepSeek, OpenRouter, xAI
    r"|tokens > (\d+) maximum|exceed context limit: \d+ \+ \d+ > (\d+)"  # Anthropic
    r"|maximum number of tokens allowed \(?(\d+)"  # Gemini
    r"|with (\d+) maximum context length"  # Mistral
    r"|context length of only (\d+)"  # LM Studio
    r'|"n_ctx": ?(\d+)|available context size \((\d+)'  # llama.cpp
)
# An error inside a stream may have no status, only a name.
_BY_NAME: dict[str, ModelFault] = {
    r"rate.limit|slow_down|resource_exhausted": "rate_limit",
    r"authentication_error|permission_error|invalid_api_key": "auth",
    r"invalid_(request|prompt|image)|not_found|content_filter|content_policy": "rejected",
}


def http_failure(status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    text = body.decode(errors="replace")
    fault = _fault(status, text)
    window = _window(fault, text)
    match headers.get("x-should-retry"), fault:
        case "true", "rejected":
            fault = "unavailable"
        case "false", "unavailable":
            fault = "rejected"
    try:
        text = _message(msgspec.json.decode(text)) or text
    except ValueError, RecursionError:
        text = text or "no explanation"
    if 300 <= status < 400:
        text = "a redirect, which is not followed; check `base_url`"
    return ModelError(fault, f"HTTP {status}: {text}", retry_after=_retry_after(headers), window=window)


def stream_failure(error: Any) -> ModelError:
    """`error` is whatever JSON the provider put in that field of a 200."""
    text = msgspec.json.encode(error).decode()
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else None
    fault = _fault(status, text)
    return ModelError(fault, f"error in the answer: {_message(error) or text}", window=_window(fault, text))


def _window(fault: ModelFault, text: str) -> int | None:
    """The context size that an overflow states. Servers written in Go escape `>` in JSON."""
    stated = re.search(_WINDOW, text.lower().replace("\\u003e", ">")) if fault == "overflow" else None
    digits = "".join(stated.groups("")) if stated else ""
    return int(digits) if 3 <= len(digits) <= 9 else None


def _fault(status: int | None, text: str) -> ModelFault:
    text = text.lower()
    if re.search(_BILLING, text):
        return "billing"
    if status != 429 and re.search(_OVERFLOW, text):
        return "overflow"
    if status is None:
        return next((fault for names, fault in _BY_NAME.items() if re.search(names, text)), "unavailable")
    if re.search(r"api_key_invalid|(incorrect|invalid|valid) api key", text):  # Gemini and xAI say it with a 400
        return "auth"
    return _BY_STATUS.get(status, "unavailable" if status >= 500 else "rejected")


def _message(error: Any) -> str:
    match error:
        case {"metadata": {"raw": str(upstream)}, "message": str(message)}:  # OpenRouter
            return f"{message}: {upstream}"
        case {"error": dict(inner)} | [dict(inner)]:
            return _message(inner)
        case {"message": str(message)} | {"error": str(message)} | str(message):
            return message
    return ""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (value := headers.get(name)) and (seconds := _seconds(value, unit)) is not None and math.isfinite(seconds):
            return max(seconds, 0)
    return None


def _seconds(value: str, unit: float) -> float | None:
    try:
        return float(value) * unit
    except ValueError:
        pass
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError, OverflowError:
        return None
