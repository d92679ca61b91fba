"""The console's People page: who uses the bot, what they may do, and what is kept of them."""

from sixgate.gateway import ConsolePage, Host, hookimpl
lazy from sixgate.plugins.people.page import PeoplePage


@hookimpl
def sixgate_console_pages(host: Host) -> list[ConsolePage]:
    return [PeoplePage(host).page()]
