"""`sixgate eval`."""

import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import trio
from msgspec import structs

from sixgate.gateway import CliCommand, Config, ConfigError, SixgateError, load_config
from sixgate.gateway.operating import SpendingCap, drop_root
from sixgate.plugins.evaluation import remote, reports
from sixgate.plugins.evaluation.cases import Case, read_cases
from sixgate.plugins.evaluation.results import Side
from sixgate.plugins.evaluation.runner import Runner
from sixgate.plugins.evaluation.service import EvaluationSettings

_HELPFUL = "It is a direct and helpful reply to the user's last message."
_FINISH_SECONDS = 60


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="a TOML file of [[cases]]")
    parser.add_argument("--saved", action="store_true", help="run the cases that were saved from reviews")
    parser.add_argument("--recent", type=_count, default=0, metavar="N", help="ask the latest real questions again")
    compared = parser.add_mutually_exclusive_group()
    compared.add_argument("--against", type=Path, metavar="OTHER", help="compare with another config file")
    compared.add_argument("--models", nargs=2, metavar=("WEAK", "STRONG"), help="compare two models")
    parser.add_argument("--repeat", type=_count, default=1, metavar="N", help="a case must pass this many times")
    parser.add_argument("--judge", metavar="MODEL", help="the model that grades `judge` checks and --recent answers")
    parser.add_argument(
        "--max-usd", type=_amount, metavar="USD", help="the most to spend (default: evaluation.max_usd, or 1)"
    )
    parser.add_argument(
        "--max-tokens",
        type=_count,
        metavar="N",
        help="the most tokens to use (default: evaluation.max_tokens, or 2000000)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every answer as JSON")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    parser.add_argument("--outcomes", type=Path, metavar="FILE", help="with --models: write what `router warm` reads")


async def _eval(args: Namespace) -> int:
    _check_options(args)
    config = load_config(args.config, starter=True)
    configs = _configs(config, args)
    written = read_cases(args.file, config) if args.file else []
    drop_root(args)  # not sooner, since the files above may be root's
    _check_outputs(args)
    inputs = await remote.fetch(args.config, saved=args.saved, recent=args.recent)
    if args.saved and not inputs.saved:
        _tell("There are no saved cases.")
    recent = [structs.replace(case, judge=(_HELPFUL,)) if args.judge else case for case in inputs.recent]
    cases: list[Case] = [*(saved.case for saved in inputs.saved), *written, *recent]
    if not cases:
        raise SixgateError("there is nothing to run")

    settings = config.section("evaluation", EvaluationSettings)
    cap = SpendingCap(
        settings.max_usd if args.max_usd is None else args.max_usd,
        args.max_tokens or settings.max_tokens,
        partial(remote.reserve, args.config),
    )
    runner = Runner(
        configs=configs,
        snapshot=inputs.snapshot,
        cap=cap,
        now=time.time,
        judge=args.judge or settings.judge,
        repeat=args.repeat,
        progress=_tell,
    )
    sides: list[Side] = []
    try:
        sides = await runner.run(cases, written=written, file=str(args.file))
        _report(sides, cap, args)
    finally:  # what was spent is billed after Ctrl-C too
        ids = [saved.id for saved in inputs.saved] if sides and not args.models else []
        if cap.charges or ids:
            with trio.move_on_after(_FINISH_SECONDS, shield=True):
                await remote.finish(args.config, cap.charges, ids, sides[0].results[: len(ids)] if ids else [])
    return 0 if sides[0].passed == len(cases) else 1


def _check_options(args: Namespace) -> None:
    if not (args.file or args.saved or args.recent):
        raise ConfigError("name a file of cases, or pass --saved or --recent N")
    if args.outcomes and not args.models:
        raise ConfigError("--outcomes needs --models WEAK STRONG")
    if args.models and args.models[0] == args.models[1]:
        raise ConfigError("--models needs two different models")


def _check_outputs(args: Namespace) -> None:
    """Before anything is paid for."""
    inputs = [Path(each).resolve() for each in (args.file, args.config, args.against) if each]
    for path in filter(None, (args.json, args.junit, args.outcomes)):
        if path.resolve() in inputs:
            raise ConfigError(f"{path} is one of the run's own files; name another to write to")
        try:
            path.touch(mode=0o600)  # it may hold people's questions
            path.write_bytes(b"")  # so that an earlier run's report is not taken for this one's
        except OSError as error:
            raise ConfigError(f"cannot write {path}: {error.strerror}") from None


def _configs(config: Config, args: Namespace) -> dict[str, Config]:
    """The config under test, and then the one that it is compared with."""
    if args.models:
        return {
            model: config.overlaid({"agents": {name: {"model": model} for name in config.agents}})
            for model in reversed(args.models)
        }
    name = args.config or str(config.file or "the starter config")
    if not args.against:
        return {name: config}
    other = str(args.against)
    return {name: config, f"{other} (again)" if other == name else other: load_config(args.against)}


def _report(sides: Sequence[Side], cap: SpendingCap, args: Namespace) -> None:
    _show(reports.as_text(sides))
    cost = reports.dollars(None if cap.unpriced else cap.spent_usd)
    print(f"\nThe whole run used {cap.spent_tokens:,} tokens. Its cost: {cost}.")
    if cap.reached:
        left = sum(not result.attempts for result in sides[0].results)
        print(f"It reached its cap, with {left} of the cases not run. Raise --max-usd or --max-tokens.")
    if args.json:
        args.json.write_text(reports.as_json(sides), encoding="utf-8")
    if args.junit:
        args.junit.write_text(reports.as_junit(sides[0]), encoding="utf-8")
    if args.outcomes:
        args.outcomes.write_text(reports.as_outcomes(*sides), encoding="utf-8")
        weak, strong = args.models
        _show(f"To teach the router: sixgate router warm {args.outcomes} --weak {weak} --strong {strong}")


def _show(text: str) -> None:
    """A terminal that lacks one of an answer's characters must not cost the report."""
    print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))


def _tell(line: str) -> None:
    print(reports.printable(line), file=sys.stderr, flush=True)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("expected a whole number above zero")
    return int(text)


def _amount(text: str) -> float:
    if not float(text) >= 0:  # which `nan` is not either
        raise ArgumentTypeError("expected dollars, such as 0.50")
    return float(text)


COMMAND = CliCommand(
    "eval", "run test questions through the bot, and check the answers", _eval, _arguments, keeps_root=True
)
