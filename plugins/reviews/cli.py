"""`sixgate reviews`."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

import msgspec

from sixgate.gateway import AdminCommand, Host, SixgateError
from sixgate.gateway.text import table
from sixgate.plugins.commands.people import OPERATOR
from sixgate.plugins.evaluation.cases import cases_as_toml
from sixgate.plugins.reviews import wording
from sixgate.plugins.reviews.cases import Checks
from sixgate.plugins.reviews.kinds import KINDS
from sixgate.plugins.reviews.reviews import Reviews

_LISTS = ("list", "answers", "cases")
_ACTIONS = ("show", "dismiss", "answer", "case", "remove-answer", "remove-case")
_WHOLE_CHARACTERS = 4100


async def _reviews(host: Host, args: Namespace) -> AsyncGenerator[str]:
    reviews = host.shared(Reviews)
    if args.action in _LISTS:
        yield await _list(reviews, args)
    elif args.id is None:
        raise SixgateError(f"give a number, as in `sixgate reviews {args.action} 12`")
    else:
        yield await _act(reviews, args)


async def _list(reviews: Reviews, args: Namespace) -> str:
    if args.action == "answers":
        answers = await reviews.answers(OPERATOR)
        rows = [
            (each.id, ", ".join(each.agents), ", ".join(each.documents), each.question, each.text) for each in answers
        ]
        return _json(answers) if args.json else table(("ID", "AGENTS", "DOCUMENTS", "QUESTION", "ANSWER"), rows)
    if args.action == "cases":
        saved = await reviews.cases(OPERATOR)
        as_toml = "\n".join(f"# case {each.id}\n{cases_as_toml([each.case])}" for each in saved)
        return _json(saved) if args.json else as_toml or "# No cases are saved."
    if args.limit < 1:
        raise SixgateError("--limit must be at least 1")
    listing = await reviews.listing(OPERATOR, kind=args.kind, limit=args.limit)
    return _json(listing) if args.json else wording.of_listing(listing, items_each=3)


async def _act(reviews: Reviews, args: Namespace) -> str:
    match args.action:
        case "show":
            item = await reviews.item(OPERATOR, args.id)
            return _json(item) if args.json else wording.of_item(item, _WHOLE_CHARACTERS)
        case "dismiss":
            return wording.of_dismissal(await reviews.dismiss(OPERATOR, args.id, group=args.group))
        case "answer":
            return wording.of_answer(await reviews.answer(OPERATOR, args.id, " ".join(args.text)))
        case "case":
            checks = Checks(**{name: tuple(getattr(args, name)) for name in Checks.__struct_fields__})
            return wording.of_case((await reviews.save_case(OPERATOR, args.id, checks)).id)
        case "remove-answer":
            await reviews.remove_answer(OPERATOR, args.id)
        case _:
            await reviews.remove_case(OPERATOR, args.id)
    return "Removed."


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value).decode())


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=[*_LISTS, *_ACTIONS],
        default="list",
        help="`answer` stores the right answer to an item, `case` saves its question as a test, and `answers` and "
        "`cases` list those (default: list)",
    )
    parser.add_argument("id", nargs="?", type=int, help="the number of an item, or of an answer or case to remove")
    parser.add_argument("text", nargs="*", help="for `answer`: the right answer")
    parser.add_argument("--kind", choices=KINDS, help="list only items of this kind")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="list this many groups of similar questions")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--group", action="store_true", help="for `dismiss`: dismiss the similar questions too")
    for name in Checks.__struct_fields__:
        parser.add_argument(
            f"--{name}", action="append", default=[], metavar="TEXT", help=f"for `case`: add a `{name}` check"
        )


COMMAND = AdminCommand("reviews", "list the answers that need review, and correct them", _reviews, _arguments)
