"""`/storage`: what takes up a person's allowance, and deleting some of it. It works when the allowance is full."""

import re
from collections import Counter

from sixgate.gateway import CommandCall, Host, Refused, ToolError, join_notices, notice
lazy from sixgate.plugins.workspace import own_files

_WORKSPACES = "workspaces"
_IMAGES = "file_parts"
_MOST_LISTED = 15
_HOW = notice(
    "First save a copy with /export, since deleting cannot be undone. `/storage delete PATH` deletes a file or a whole "
    "folder. `/storage delete-images 30` deletes the images that you sent more than 30 days ago, and "
    "`/storage delete-images 0` all of them. `/forget everything` erases the rest too."
)


async def manage(host: Host, call: CommandCall) -> str:
    """Answer `/storage`."""
    person = call.message.sender
    action, _, rest = call.argument.partition(" ")
    rest = rest.strip()
    if not action:
        return await _overview(host, person)
    if action.lower() == "delete" and rest:
        sizes = await _delete_path(host, person, rest.strip("`"))
    elif action.lower() == "delete-images" and re.fullmatch(r"[0-9]{1,5}", rest):
        sizes = await _delete_images(host, person, days=int(rest))
    else:
        raise Refused(_HOW)
    count = len(sizes)
    freed = _size(sum(sizes))
    # Counting again is also what lets the next message in.
    stored = _size(await host.sessions.allowance.used(person, urgent=True))
    return notice(t"Files deleted: {count} ({freed}). You now store {stored}.")


async def _overview(host: Host, person: str) -> str:
    stored = Counter[str]()
    for account in host.people.accounts(person):
        stored.update(await host.sessions.allowance.stored(account, urgent=True))
    files = _size(stored.pop(_WORKSPACES, 0))
    images = _size(stored.pop(_IMAGES, 0))
    rest = _size(stored.total())
    parts = [notice(t"You store {files} of files, {images} of images, and {rest} of conversations and memory.")]
    sizes = await own_files.sizes(host, person) if _WORKSPACES in host.store.files else []
    if largest := sizes[:_MOST_LISTED]:
        parts += [notice("Your largest files:"), "\n".join(f"- `{path}` {_size(size)}" for path, size in largest)]
    return join_notices("\n\n", [*parts, _HOW])


async def _delete_path(host: Host, person: str, path: str) -> list[int]:
    sizes = None
    if _WORKSPACES in host.store.files:
        try:
            sizes = await own_files.delete(host, person, path)
        except ToolError as error:
            raise Refused(str(error)) from None
    if sizes is None:
        raise Refused(notice("You have no such file. /storage lists your largest ones."))
    return sizes


async def _delete_images(host: Host, person: str, days: int) -> list[int]:
    until = max(host.now() - days * 86400, 0)
    sizes = []
    for account in host.people.accounts(person):
        sizes += await host.sessions.files.delete_images(account, until)
    return sizes


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{size / 2**10:,.1f} kB"
