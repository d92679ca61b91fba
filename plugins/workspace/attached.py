"""Keeping attached documents in the workspace, where the model can page through them and search them."""

import re
from itertools import count
from pathlib import PurePosixPath

import msgspec
import trio

from sixgate.gateway import Attachment, Host, Turn
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.workspace.folder import Folder
from sixgate.plugins.workspace.marks import Marks
from sixgate.plugins.workspace.room import room_for
from sixgate.plugins.workspace.sharing import SharedFolder
from sixgate.plugins.workspace.workspaces import Workspaces


async def keep_attachment(host: Host, turn: Turn, attachment: Attachment, data: bytes, shown: str) -> str:
    """Save a file and return its path; blank if the turn has no `read_file`. Raises `ToolError` for lack of room.

    Room is left for `shown`, the part of its text that goes into history.
    """
    tools = (each for each in host.tools.tools() if (each.group, each.name) == ("file", "read_file"))
    if not any(each.within(turn.rights.tools) for each in tools):
        return ""
    await host.shared(SharedFolder).require()
    owner = turn.origin.owner
    folder = host.shared(Workspaces).of(owner)
    marks = host.shared(Marks)
    async with marks.lock(owner):
        path = await trio.to_thread.run_sync(_path_for, folder, attachment.name, data)
        if not await trio.to_thread.run_sync(folder.has, path):
            size = len(data) + len(msgspec.json.encode(valid_unicode(shown)))
            async with room_for(host, turn, size), marks.attaching(turn, path, attachment.author):
                await trio.to_thread.run_sync(folder.write, path, data)
    return path


def _path_for(folder: Folder, name: str, data: bytes) -> str:
    """A path that is free or holds this very file, so that nothing is replaced and nothing is kept twice."""
    plain = PurePosixPath(re.sub(r"[^\w.-]+", "_", name).strip("._") or "file")
    sizes = folder.sizes("attachments")
    for number in count(1):
        path = f"attachments/{plain.stem[:50]}{f'-{number}' if number > 1 else ''}{plain.suffix[:10]}"
        if not folder.has(path) or (sizes.get(path) == len(data) and folder.read(path) == data):
            break
    return path
