"""A person's workspace files, as they list and delete them without a model."""

import trio

from sixgate.gateway import Host
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.workspace.folder import normal_path
from sixgate.plugins.workspace.linked import Entries, LinkedFolders
from sixgate.plugins.workspace.marks import Marks
from sixgate.plugins.workspace.workspaces import Workspaces


async def sizes(host: Host, person: str) -> list[tuple[str, int]]:
    """Each file's path as it is shown, and its bytes. The largest come first."""
    entries = await _entries(host, person)
    files = [(_shown(path), size) for path, (_, size) in entries.items() if not path.endswith("/")]
    return sorted(files, key=lambda file: file[1], reverse=True)


async def delete(host: Host, person: str, path: str) -> list[int] | None:
    """Delete a file, or a folder with all that is in it. Returns the files' sizes, or None if there is no such path."""
    entries = await _entries(host, person)
    name = path.removesuffix("/")
    # A name that is typed exactly must not also mean another that is only shown alike.
    exact = [each for each in entries if each.removesuffix("/") == name]
    named = exact or [each for each in entries if _shown(each).removesuffix("/") == name]
    if not named:
        return None
    target = named[0]
    doomed = [each for each in entries if each.startswith(target)] if target.endswith("/") else [target]
    marks = host.shared(Marks)
    for each in sorted(doomed, reverse=True):  # a folder's contents before the folder
        owner, folder, real_path = entries[each][0]
        async with marks.lock(owner):
            await trio.to_thread.run_sync(folder.delete, real_path)
            await marks.deleted(owner, normal_path(real_path))
    return [entries[each][1] for each in doomed if not each.endswith("/")]


async def _entries(host: Host, person: str) -> Entries:
    folders = LinkedFolders(host.shared(Workspaces), host.people.accounts(person))
    return await trio.to_thread.run_sync(folders.entries, "")


def _shown(path: str) -> str:
    """With no character that could end the code span around it."""
    return "".join(each if each.isprintable() and each != "`" else "?" for each in valid_unicode(path))
