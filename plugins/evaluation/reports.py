"""A run's results as text, JSON, JUnit XML, and outcomes for the router."""

import re
from collections.abc import Iterator, Sequence
lazy from xml.etree import ElementTree

import msgspec

from sixgate.gateway.text import clip, table
from sixgate.plugins.evaluation.results import Result, Side, change

_ANSWER_CHARACTERS = 400
# What XML 1.0 cannot hold, and what a terminal would obey.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without control characters."""
    return _NOT_TEXT.sub("\ufffd", text)


def dollars(usd: float | None) -> str:
    """A cost as people read it."""
    return "unknown" if usd is None else f"${usd:,.4f}"


def as_text(sides: Sequence[Side]) -> str:
    """The cases that need a look, and then the totals."""
    blocks = ["\n".join(lines) for lines in _blocks(sides)]
    totals = [
        (side.name, f"{side.passed} of {len(side.results)}", dollars(side.usd), f"{side.seconds:.1f} s")
        for side in sides
    ]
    blocks.append(table(("CONFIG", "PASSED", "COST", "TIME"), totals))
    if len(sides) > 1:
        changes = list(map(change, sides[0].results, sides[1].results, strict=True))
        counts = ", ".join(f"{changes.count(word)} {word}" for word in ("better", "worse", "same"))
        blocks.append(f"{sides[0].name} against {sides[1].name}: {counts}.")
    return printable("\n\n".join(blocks))


def _blocks(sides: Sequence[Side]) -> Iterator[list[str]]:
    for results in zip(*(side.results for side in sides), strict=True):
        first = results[0]
        changed = change(first, results[-1])
        # With nothing to check, only a person can tell whether the answer is good.
        if not first.attempts or (changed == "same" and first.verdict == "passed" and first.case.has_checks):
            continue
        label = changed if changed != "same" else first.verdict
        lines = [f"{label.upper()}: {first.case.title}"]
        for side, result in zip(sides, results, strict=True):
            if len(sides) > 1:
                lines.append(f"  {side.name}: {result.verdict}")
            lines += [f"{'    ' if len(sides) > 1 else '  '}{' '.join(line.split())}" for line in _details(result)]
        yield lines


def _details(result: Result) -> list[str]:
    attempt = result.telling
    lines = list(attempt.problems)
    if result.verdict == "flaky":
        lines.insert(0, f"passed {round(result.share * len(result.attempts))} of {len(result.attempts)} times")
    if attempt.answer:
        lines.append(f"answer: {clip(attempt.answer, _ANSWER_CHARACTERS)}")
    return lines


def as_json(sides: Sequence[Side]) -> str:
    """Every attempt, in full."""
    configs = [
        {
            "name": side.name,
            "passed": side.passed,
            "usd": side.usd,
            "seconds": side.seconds,
            "results": [{"case": r.case, "verdict": r.verdict, "attempts": r.attempts} for r in side.results],
        }
        for side in sides
    ]
    changes = list(map(change, sides[0].results, sides[1].results, strict=True)) if len(sides) > 1 else []
    return msgspec.json.format(msgspec.json.encode({"configs": configs, "changes": changes})).decode() + "\n"


def as_junit(side: Side) -> str:
    """One suite, with a test for each case."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(side.name), time=f"{side.seconds:.3f}")
    for number, result in enumerate(side.results, 1):
        name = printable(f"{number}. {result.case.title}")
        test = ElementTree.SubElement(suite, "testcase", classname="sixgate", name=name, time=f"{result.seconds:.3f}")
        attempt = result.telling
        if not result.attempts:
            ElementTree.SubElement(test, "error", message="not run: the run reached its cap on spend")
        elif attempt.problems:
            kind = "error" if attempt.broken else "failure"
            failure = ElementTree.SubElement(test, kind, message=printable("; ".join(attempt.problems)))
            failure.text = printable("\n".join(_details(result)))
        ElementTree.SubElement(test, "system-out").text = printable(attempt.answer)
    suite.set("tests", str(len(side.results)))
    for kind in ("failure", "error"):
        suite.set(f"{kind}s", str(len(suite.findall(f"testcase/{kind}"))))
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'


def as_outcomes(strong: Side, weak: Side) -> str:
    """What `sixgate router warm` reads, of the cases in which each side's model gave answers that were checked."""
    lines = []
    for strongs, weaks in zip(strong.results, weak.results, strict=True):
        if _says_something(strongs, strong.name) and _says_something(weaks, weak.name):
            row = {"prompt": strongs.case.ask[-1], "weak": weaks.share, "strong": strongs.share}
            lines.append(msgspec.json.encode(row).decode() + "\n")
    return "".join(lines)


def _says_something(result: Result, model: str) -> bool:
    sound = all(attempt.model == model and not attempt.broken for attempt in result.attempts)
    return sound and bool(result.attempts) and result.case.has_checks
