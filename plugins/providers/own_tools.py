"""Which of a provider's own tools a request may offer. Nobody can be asked about a call to one."""

from typing import Any

from sixgate.gateway import ModelRequest

_WEB = ("web_search", "x_search")
_SEARCHES = (*_WEB, "file_search", "collections_search")
_SEARCH_FIELDS = ("web_search_options", "search_parameters", "enable_search")


def may_offer(name: str, request: ModelRequest, *, opens_pages: bool = False) -> bool:
    """Only a search that opens no pages needs no rule. One that does could obey a page that it has just read."""
    rights = request.rights
    # A provider cannot be held to a list of hosts, so a sender who has one gets none of its tools.
    if rights is None or rights.hosts.deny or not rights.hosts.permits("*"):
        return False
    group = "web" if name.startswith(_WEB) else "provider"
    if not rights.tools.permits(name, f"{group}::{name}", f"provider::{name}"):
        return False
    if ruling := request.provider_rulings.get(name):
        return ruling == "allow"
    return name.startswith(_SEARCHES) and not opens_pages


def without_search(extra_body: dict[str, Any]) -> dict[str, Any]:
    """`extra_body` without the fields that have a provider search the web."""
    rest = {key: value for key, value in extra_body.items() if key not in _SEARCH_FIELDS or _is_off(value)}
    if isinstance(rest.get("plugins"), list):  # OpenRouter's
        rest["plugins"] = [each for each in rest["plugins"] if not _is_web_plugin(each) or _is_off(each)]
    return rest


def _is_web_plugin(entry: object) -> bool:
    return isinstance(entry, dict) and entry.get("id") == "web"


def _is_off(value: object) -> bool:
    if isinstance(value, dict):
        return value.get("mode") == "off" or value.get("enabled") is False
    return value is False
