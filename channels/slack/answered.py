"""Marking each reply with the messages that it answers, so that Slack's history shows which are still open.

The mark is the id of the reply's first block, which Slack keeps and does not show. An id holds only 255 characters,
so it names the first and the last message. A turn takes its messages from one sender, so that is enough.
"""

import re
from collections.abc import Sequence

from sixgate.channels.slack.events import Event, seconds_of

_MESSAGE_ID = re.compile(r"\w+:(\d+\.\d+)")  # a button press has an id of another shape
_MARK = re.compile(r"answers (\d+\.\d+) (\d+\.\d+)")


def mark(message_ids: Sequence[str]) -> dict[str, str]:
    """The fields to add to the first block of a reply to these messages."""
    times = sorted((found[1] for id in message_ids if (found := _MESSAGE_ID.fullmatch(id))), key=seconds_of)
    return {"block_id": f"answers {times[0]} {times[-1]}"} if times else {}


def answered_among(said: Sequence[Event], bot: str) -> set[str]:
    """The `ts` of each message in a conversation that one of the bot's posts there answers."""
    places = {event.ts: place for place, event in enumerate(said)}
    answered: set[str] = set()
    for post in said:
        found = _MARK.fullmatch(str(post.blocks[0].get("block_id"))) if post.user == bot and post.blocks else None
        if found:
            # One end may have been deleted since, or be older than the history that was read.
            ends = [places[ts] for ts in found.groups() if ts in places]
            turn = said[ends[0] : ends[-1] + 1] if ends else ()
            answered.update(event.ts for event in turn if event.user == turn[0].user)
    return answered
