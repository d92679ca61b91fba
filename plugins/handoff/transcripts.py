"""What hand-offs add to the list of conversations and to their transcripts."""

import msgspec

from sixgate.gateway import Host, Sql
from sixgate.gateway.storage import ConversationFlag, Position, TranscriptEntry
from sixgate.plugins.handoff.records import Line
lazy from sixgate.gateway.storage import Stretch

TEAM_REPLY = "a reply that a human on the team wrote"

_SOURCE = 10
_EVENTS = {
    "opened": "Handed to the team",
    "held": "Taken over",
    "released": "Given back to the bot",
    "quiet": "Given back to the bot after a quiet spell",
    "unanswered": "Given back to the bot, as nobody answered",
}


def register(host: Host) -> None:
    """Flag the conversations that were handed off, and show what the team said in them."""
    transcripts = host.sessions.transcripts
    handed_off = "SELECT DISTINCT session FROM handoff_cases"
    transcripts.flags["handoff"] = ConversationFlag("Handed off", handed_off, for_moderators=True)
    transcripts.readers.append(_entries)
    transcripts.replaced_posts.add(TEAM_REPLY)


def _entries(sql: Sql, stretch: Stretch) -> list[TranscriptEntry]:
    rows = sql.execute(
        f"""SELECT id, line FROM handoff_lines WHERE handoff IN (SELECT id FROM handoff_cases WHERE session = ?)
        AND kind NOT IN ('earlier', 'bot') AND {stretch.clause(_SOURCE)}""",
        (stretch.session,),
    )
    return [_entry(id, msgspec.json.decode(data, type=Line)) for id, data in rows.fetchall()]


def _entry(id: int, line: Line) -> TranscriptEntry:
    position = Position(line.at, _SOURCE, id)
    if line.kind in _EVENTS:
        return TranscriptEntry(position=position, kind="event", sender=line.author, text=_EVENTS[line.kind])
    return TranscriptEntry(
        position=position,
        kind="team" if line.kind == "team" else "user",
        sender=line.author,
        text=line.text,
        files=tuple(each.name or each.media_type for each in line.attachments),
    )
