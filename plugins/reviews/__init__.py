"""Reviews: the answers that need a look, and what an operator can do about them."""

from collections.abc import Mapping

from sixgate.gateway import AdminCommand, Command, ConsolePage, Endpoint, Host, Service, Settings, hookimpl
from sixgate.plugins.reviews import chat
from sixgate.plugins.reviews.keeper import Keeper
from sixgate.plugins.reviews.settings import ReviewSettings
lazy from sixgate.plugins.reviews import cli
lazy from sixgate.plugins.reviews.api import ReviewsApi
lazy from sixgate.plugins.reviews.page import ReviewsPage
lazy from sixgate.plugins.reviews.report import WeeklyReport
lazy from sixgate.plugins.reviews.reviews import Reviews

__all__ = ["Reviews"]


@hookimpl
def sixgate_sections() -> Mapping[str, type[Settings]]:
    return {"reviews": ReviewSettings}


@hookimpl
def sixgate_services(host: Host) -> list[Service]:
    host.shared(Keeper)
    return [WeeklyReport(host)] if host.section("reviews", ReviewSettings).weekly_report else []


@hookimpl
def sixgate_commands(host: Host) -> list[Command]:
    return [chat.command(host)]


@hookimpl
def sixgate_endpoints(host: Host) -> list[Endpoint]:
    return ReviewsApi(host).endpoints()


@hookimpl
def sixgate_console_pages(host: Host) -> list[ConsolePage]:
    return [ReviewsPage(host).page()]


@hookimpl
def sixgate_cli() -> list[AdminCommand]:
    return [cli.COMMAND]
