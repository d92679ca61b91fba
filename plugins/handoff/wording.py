"""What each side is told. A user's words reach the team only as code, where they mention nobody and link nowhere."""

import re
from collections.abc import Sequence
lazy import mimetypes

from sixgate.gateway import Attachment, join_notices, notice
from sixgate.gateway.text import clip, without_quotes
from sixgate.plugins.handoff.records import EARLIER_CHARACTERS, LONGEST_TEXT, Handoff, Line

BACK = notice("You are talking to the bot again.")
TEAM_LABEL = notice("**A person from the team writes:**")
BOT_LABEL = notice("The bot wrote:")
_WITHHELD = notice("The answer is not shown here, since it may draw on restricted documents.")
_NAME_CHARACTERS = 60
_SHOWN_CHARACTERS = {"user": LONGEST_TEXT, "earlier": EARLIER_CHARACTERS}


def title(handoff: Handoff) -> str:
    """The name of a hand-off's thread, as plain text."""
    return f"#{handoff.id} {_tidy(handoff.name)} ({handoff.address})".replace("  ", " ")


def for_team(handoff: Handoff, line: Line, earlier: Sequence[Line]) -> str:
    """A line as the team's chat shows it."""
    user = _who(handoff.name, handoff.address)
    author = _who(line.name, line.author)
    match line.kind:
        case "opened":
            return _opening(handoff, earlier)
        case "user":
            return join_notices("\n", [notice(t"The user {author} wrote:"), _literal(_shortened(line))])
        case "team":
            return join_notices("\n", [notice(t"The moderator {author} answered {user}:"), _literal(line.text)])
        case "held":
            return notice(t"The moderator {author} now holds the conversation with {user}.")
        case "unanswered":
            return notice(t"Nobody answered {user} in time, so the bot is back. You can still reply.")
        case _:
            return notice(t"The conversation with {user} is back with the bot.")


def for_user(handoff: Handoff, line: Line, hours: str) -> str:
    """What the user is told of a change, or nothing."""
    when = [notice(t"The team's hours: {hours}")] if hours else []
    match line.kind:
        case "opened" if handoff.cause == "model":  # /human has a reply of its own
            return called(hours)
        case "held":
            return notice("A person from the team has joined this conversation.")
        case "unanswered":
            sorry = notice("Nobody from the team is free right now. They may answer later, and meanwhile I am back.")
            return join_notices(" ", [sorry, *when])
        case "quiet":
            return BACK
        case "released" if line.author != handoff.person:  # so has the user's own /release
            return BACK
        case _:
            return ""


def called(hours: str) -> str:
    """What a user is told once the team has been called."""
    text = notice("I have called the team, and they can read our last messages. Send /release to come back to me.")
    return join_notices(" ", [text, notice(t"The team's hours: {hours}")]) if hours else text


def file_name(attachment: Attachment) -> str:
    """A name to send a file on under. A photo or a voice note comes without one."""
    return re.sub(r"[^\w .-]", "_", attachment.name) or f"file{mimetypes.guess_extension(attachment.media_type) or ''}"


def is_shortened(line: Line) -> bool:
    """Whether the team's chat shows only the start and the end of a user's message."""
    return without_quotes(line.text) not in without_quotes(_shortened(line))


def _shortened(line: Line) -> str:
    return clip(line.text, _SHOWN_CHARACTERS.get(line.kind, len(line.text)))


def _opening(handoff: Handoff, earlier: Sequence[Line]) -> str:
    user = _who(handoff.name, handoff.address)
    parts = [
        notice(t"The team has taken over the conversation with {user}.")
        if handoff.cause == "takeover"
        else notice(t"{user} needs a human."),
    ]
    for line in earlier:
        author = _who(line.name, line.author)
        heading = BOT_LABEL if line.kind == "bot" else notice(t"The user {author} wrote:")
        parts.append(join_notices("\n", [heading, _WITHHELD if line.withheld else _literal(_shortened(line))]))
    id = handoff.address
    parts.append(notice(t"Reply to this, or send `/reply {id} TEXT`. End with `/release {id}`."))
    return join_notices("\n\n", parts)


def _who(name: str, id: str) -> str:
    return f"`{_tidy(name)} ({id})`" if _tidy(name) else f"`{id}`"


def _tidy(name: str) -> str:
    """Without what could end a code span, or pass for an id or a mention."""
    return " ".join(re.sub(r"[^\w .'-]", " ", name).split())[:_NAME_CHARACTERS]


def _literal(text: str) -> str:
    """A code block whose fence is longer than any in the text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}" if text.strip() else ""
