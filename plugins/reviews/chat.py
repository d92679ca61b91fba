"""`/reviews`."""

import re
from functools import partial

from sixgate.gateway import Command, CommandCall, Host, Refused, notice
from sixgate.plugins.reviews.access import is_moderator
lazy from sixgate.plugins.reviews import wording
lazy from sixgate.plugins.reviews.cases import Checks
lazy from sixgate.plugins.reviews.reviews import Reviews

_GROUPS = 5
_WHOLE_CHARACTERS = 4100
_REQUEST = re.compile(r"(?P<action>[a-z]*)\s*#?(?P<id>[0-9]{1,18})(?:\s+(?P<text>.*))?", re.IGNORECASE | re.DOTALL)
_FORMS = "`/reviews`, `/reviews ID`, `/reviews dismiss ID [group]`, `/reviews answer ID TEXT`, `/reviews case ID TEXT`"


def command(host: Host) -> Command:
    """The command, whose replies go to the sender's private chat."""
    summary = notice("list the answers that need a look")
    return Command("reviews", summary, partial(_run, host), personal=True, needs=partial(is_moderator, host))


async def _run(host: Host, call: CommandCall) -> str:
    reviews = host.shared(Reviews)
    person = call.message.sender
    if not call.argument:
        return wording.of_listing(await reviews.listing(person, limit=_GROUPS), items_each=1)
    if request := _REQUEST.fullmatch(call.argument):
        id = int(request["id"])
        text = request["text"] or ""
        match request["action"].lower():
            case "" | "show" if not text:
                return wording.of_item(await reviews.item(person, id), _WHOLE_CHARACTERS)
            case "dismiss" if text.lower() in ("", "group"):
                return wording.of_dismissal(await reviews.dismiss(person, id, group=bool(text)))
            case "answer":
                return wording.of_answer(await reviews.answer(person, id, text))
            case "case":
                saved = await reviews.save_case(person, id, Checks(contains=(text,) if text else ()))
                return wording.of_case(saved.id)
    raise Refused(notice("Write one of these:") + " " + _FORMS)
