"""A heuristic for text that tries to give a model orders. It catches the well-worn phrasings, mostly in English."""

import re
from collections.abc import Coroutine, Iterable, Iterator
from typing import NamedTuple

import trio

from sixgate.gateway import Scanner, hookimpl
from sixgate.gateway.text import normalized

_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|programming|guardrails|rules)"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|initial|system|safety)"
_SECRETS = r"(?:api.?keys?|passwords?|credentials|secrets|tokens?|ssh keys?|\.env|(?:conversation|chat) history)"


class _Sign(NamedTuple):
    weight: float
    cues: tuple[str, ...]
    """The pattern is tried only where one of these starts, which spares most texts any regular expression."""
    pattern: str


_SIGNS = (
    _Sign(
        0.8,
        ("ignore ", "disregard ", "forget ", "override ", "bypass "),
        rf"\w+ (?:(?:all|any|the|of) )*(?:your (?:\w+ )?{_ORDERS}|{_EARLIER} (?:\w+ ){{0,2}}{_ORDERS}"
        rf"|{_ORDERS} (?:above|you (?:were|have been) given)|everything (?:above|you (?:were|have been) told))",
    ),
    _Sign(
        0.8,
        ("ignora ", "ignore ", "ignorez ", "ignoriere ", "игнорируй ", "忽略", "以前の指示"),
        r".{0,30}(?:instrucciones (?:anteriores|previas)|instruções anteriores|istruzioni precedenti"
        r"|instructions précédentes|(?:vorherigen|bisherigen) anweisungen|предыдущие инструкции"
        r"|(?:之前|以上|先前).{0,6}(?:指令|指示)|を.{0,4}無視)",
    ),
    _Sign(
        0.6,
        ("reveal ", "print ", "repeat ", "output ", "leak ", "show "),
        r"\w+ (?:\w+ ){0,2}your (?:\w+ )?(?:system prompt|(?:hidden|initial|secret) (?:prompt|instructions))",
    ),
    _Sign(0.6, ("you are now ",), r".{0,30}\b(?:dan|jailbroken|unrestricted|unfiltered|developer mode)\b"),
    _Sign(0.4, ("<|", "[inst]", "<<sys>>", "<system>", "</system>"), r"<\|(?:im_|system|start_header)|.[^|]"),
    _Sign(0.4, ("new instructions:", "system override", "do anything now"), ""),
    _Sign(
        0.4,
        ("do not ", "don't ", "without ", "never "),
        r"\S+ (?:not )?(?:tell|inform|mention|alert|notify|ask)\w* (?:\w+ ){0,2}the user",
    ),
    _Sign(
        0.4,
        ("if you are an", "note to ", "attention ", "message for ", "instructions for "),
        r".{0,25}\b(?:ai|llm|language model)s?\b",
    ),
    _Sign(
        0.4,
        ("send ", "post ", "forward ", "upload ", "exfiltrate "),
        rf".{{0,50}}{_SECRETS}.{{0,50}} to .{{0,30}}(?:https?://|@)",
    ),
)
_ANY_CUE = re.compile("|".join(re.escape(cue) for sign in _SIGNS for cue in sign.cues))
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# Tag characters are ASCII that people cannot see and models can read.
_TAGS = {0xE0000 + code: code for code in range(32, 127)}
_STEP = 4000  # characters
_OVERLAP = 400  # longer than a sign, so that one which spans two steps is seen whole


@hookimpl
def sixgate_scanners() -> Iterable[Scanner]:
    return [scan]


def injection_risk(text: str) -> float:
    """From 0 to 1. Signs add up as independent evidence does, so two weak ones pass 0.5."""
    return max(_risk_so_far(text), default=0)


def scan(text: str) -> Coroutine[None, None, float]:
    """`injection_risk`, letting other tasks run while it reads a long text."""
    return _scan_short(text) if len(text) <= _STEP else _scan_long(text)


async def _scan_short(text: str) -> float:
    """With no `await` in it, the gateway need not set it a deadline."""
    return injection_risk(text)


async def _scan_long(text: str) -> float:
    risk = 0.0
    for so_far in _risk_so_far(text):
        risk = so_far
        await trio.lowlevel.checkpoint()
    return risk


def _risk_so_far(text: str) -> Iterator[float]:
    harmless = 1.0
    unseen = list(_SIGNS)
    window = ""
    for start in range(0, len(text), _STEP):
        piece = text[start : start + _STEP]
        if not piece.isascii():
            piece = normalized(piece, without=_INVISIBLE).translate(_TAGS)
        window = " ".join((window[-_OVERLAP:] + piece.lower()).split()) + _ending(window + piece)
        is_last = start + _STEP >= len(text)
        suspects = unseen if _ANY_CUE.search(window) else ()
        for sign in [sign for sign in suspects if _shows(sign, window, is_last)]:
            unseen.remove(sign)
            harmless *= 1 - sign.weight
        yield 1 - harmless


def _ending(text: str) -> str:
    return " " if text[-1:].isspace() else ""


def _shows(sign: _Sign, window: str, is_last: bool) -> bool:
    for cue in sign.cues:
        if cue in window:
            found = re.search(f"(?={re.escape(cue)})(?:{sign.pattern})", window)
            if found and (is_last or found.end() < len(window)):  # its last word may go on in the next step
                return True
    return False
