"""Logins, rights and the page hook, without a browser."""

import json
import re

import pytest
import trio

from sixgate.gateway import ActionResult, AuditEntry, ConfigError, ConsolePage, ConsoleView
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings
from tests.console_client import ConsoleClient, log_in

CONFIG = """
http = {}
permissions = { owners = ["test:olga"], users = ["test:*"], chats = ["test:team"] }
"""


@pytest.fixture
def page(bot, tmp_path):
    """Offers a page for moderators that shows its query, with any fields changed."""
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/echo.html").write_text("{{ query.get('text') }}")
    bot.config = CONFIG

    async def show(request):
        return ConsoleView("echo.html")

    async def touch(request):
        return ActionResult("Touched.", subject=request.form["id"])

    def offer(**changes):
        fields = {"name": "echo", "title": "Echo", "folder": tmp_path, "views": {"": show}, "actions": {"touch": touch}}
        fields["allows"] = lambda viewer: viewer.rights.approve
        bot.offer(console_pages=[ConsolePage(**fields | changes)])

    return offer


async def set_level(bot, level):
    await bot.host.people.grant("test:mo", level, by="test:olga", rights=None)


async def moderators_link(bot):
    await set_level(bot, "moderator")
    return re.search(r"<(http.*)>", await bot.ask("/console", "mo"))[1]


async def refusal_of(bot, link):
    response = await ConsoleClient(bot, link.rpartition("/")[2]).send("POST", "login")
    assert response.status == 401
    return json.loads(response.body)["error"]


async def test_a_used_link_says_so(bot, page, autojump_clock):
    async with bot.running():
        link = await bot.admin("console")
        await log_in(bot, link)
        assert "already been used" in await refusal_of(bot, link)


async def test_an_old_link_says_so(bot, page, autojump_clock):
    async with bot.running():
        link = await bot.admin("console")
        await trio.sleep(601)
        assert "expired" in await refusal_of(bot, link)


async def test_a_link_is_not_a_login(bot, page, autojump_clock):
    async with bot.running():
        status, _ = await ConsoleClient(bot, (await bot.admin("console")).rpartition("/")[2]).get("audit")
    assert status == 401


async def test_a_login_expires(bot, page, autojump_clock, monkeypatch):
    monkeypatch.setattr("sixgate.channels.console.logins._LOGIN_SECONDS", 30)
    async with bot.running():
        console = await log_in(bot)
        await trio.sleep(31)
        status, body = await console.get("audit")
    assert (status, "expired" in body) == (401, True)


@pytest.mark.parametrize("headers", [{"Host": "rebound.test"}, {"Origin": "http://127.0.0.1:9"}])
async def test_only_the_consoles_own_site_is_answered(bot, page, headers, autojump_clock):
    async with bot.running():
        response = await (await log_in(bot)).send("GET", "audit", **headers)
    assert response.status == 403


async def test_a_user_gets_no_link(bot, page, autojump_clock):
    async with bot.running():
        assert await bot.ask("/console") == "You do not have permission to use /console."


async def test_a_link_asked_for_in_a_group_goes_to_the_private_chat(bot, page, autojump_clock):
    async with bot.running():
        assert "#login" not in await bot.ask("/console", "olga", "team")
        await trio.sleep(5)
        link = re.search(r"<(http.*)>", bot.channel.texts("olga")[-1])[1]
        assert (await (await log_in(bot, link)).get("setup"))[0] == 200


async def test_a_moderator_sees_only_what_their_rights_cover(bot, page, autojump_clock):
    page()
    async with bot.running():
        console = await log_in(bot, await moderators_link(bot))
        assert [(await console.get(name))[0] for name in ("echo", "audit", "setup")] == [200, 403, 403]
        _, menu = await console.get("menu")
    assert ("Echo" in menu, "Setup" in menu) == (True, False)


async def test_an_action_needs_the_pages_rights(bot, page, autojump_clock):
    page(allows=lambda viewer: viewer.is_owner)
    async with bot.running():
        console = await log_in(bot, await moderators_link(bot))
        assert (await console.act("echo/touch", id="7"))[0] == 403


async def test_an_action_is_audited_under_the_viewers_name(bot, page, autojump_clock):
    page()
    async with bot.running():
        await (await log_in(bot, await moderators_link(bot))).act("echo/touch", id="7")
        [entry], _ = await bot.host.people.audit.search(action="acted")
    assert (entry.sender, entry.subject, entry.detail) == ("test:mo", "7", "echo.touch")


@pytest.mark.parametrize("level", ["banned", "user"])
async def test_a_ban_or_downgrade_ends_a_login_for_good(bot, page, level, autojump_clock):
    async with bot.running():
        console = await log_in(bot, await moderators_link(bot))
        await set_level(bot, level)
        assert await console.get("menu") == (401, '{"error":"Your rights no longer cover the console."}')
        await set_level(bot, "moderator")
        assert (await console.get("menu"))[0] == 401


@pytest.mark.parametrize("level", ["banned", "user"])
async def test_a_ban_or_downgrade_that_is_undone_at_once_still_ends_logins_and_links(stored, page, level):
    async with stored.running():
        console = await log_in(stored, await moderators_link(stored))
        link = await moderators_link(stored)
        await set_level(stored, level)
        await set_level(stored, "moderator")
        assert (await console.get("menu"))[0] == 401
        assert "no longer" in await refusal_of(stored, link)
        assert (await (await log_in(stored, await moderators_link(stored))).get("menu"))[0] == 200


async def test_a_ban_in_the_config_ends_a_login_for_good(stored, page):
    async with stored.running():
        console = await log_in(stored, await moderators_link(stored))
        stored.config = CONFIG.replace("chats =", 'banned = ["test:mo"], chats =')
        await stored.reload()
        stored.config = CONFIG
        await stored.reload()
        assert (await console.get("menu"))[0] == 401


async def test_a_link_is_no_good_after_a_ban(bot, page, autojump_clock):
    async with bot.running():
        link = await moderators_link(bot)
        await set_level(bot, "banned")
        assert "no longer" in await refusal_of(bot, link)


async def test_no_page_shows_an_unused_link(bot, page, autojump_clock):
    page()
    async with bot.running():
        link = await moderators_link(bot)
        _, html = await (await log_in(bot)).get(f"echo?text={link.replace('#', '%23')}")
    assert "#login/hidden" in html
    assert link.rpartition("/")[2] not in html


async def test_a_view_that_hangs_gives_an_error(bot, page, autojump_clock):
    page(views={"": lambda request: trio.sleep_forever()})
    async with bot.running():
        status, html = await (await log_in(bot)).get("echo")
    assert (status, "took too long" in html) == (504, True)


async def test_a_count_that_hangs_is_shown_as_unknown(bot, page, autojump_clock):
    page(waiting=lambda viewer: trio.sleep_forever())
    async with bot.running():
        status, html = await (await log_in(bot)).get("audit")
    assert (status, "could not be counted" in html) == (200, True)


async def test_static_files_come_only_from_the_static_folder(bot, page, autojump_clock):
    async with bot.running():
        assert (await ConsoleClient(bot, "").get("static/audit/..%2Fguard.py"))[0] == 404


@pytest.mark.parametrize("name", ["login", "Two words"])
def test_a_page_with_an_unusable_name_stops_the_start(bot, page, name):
    page(name=name)
    with pytest.raises(ConfigError, match="cannot be named"):
        bot.build()


async def test_the_bundled_pages_need_no_service_or_table_that_the_start_did_not_make(bot, autojump_clock):
    def services_and_tables():
        services = {name for name, part in bot.host.components.built.items() if hasattr(part, "serve")}
        return services, bot.host.store.namespaces, set(bot.host.store.tables), set(bot.host.store.files)

    bot.config = CONFIG
    async with bot.running():
        made_at_start = services_and_tables()
        await log_in(bot)
        assert services_and_tables() == made_at_start


async def test_the_audit_log_is_paged_without_loss(bot, page, autojump_clock, monkeypatch):
    monkeypatch.setattr("sixgate.gateway.store.audit._SEARCHED_AT_ONCE", 7)
    async with bot.running():
        for number in range(130):
            entry = AuditEntry(int(bot.now()), "test:ann", "", "called", f"Tool{'_-'[number % 2]}{number}")
            await bot.host.people.audit.add(entry)
        console = await log_in(bot)
        _, first = await console.get("audit?text=tool_&who=test:ann")
        _, second = await console.get(re.search(r'"next" href="/console/(.*?)"', first)[1].replace("&amp;", "&"))
    assert re.findall(r"Tool.(\d+)", first + second) == [str(number) for number in range(128, -1, -2)]


async def test_logins_and_the_audit_log_work_on_postgresql(bot, page, postgres):
    bot.store = PostgresDatabase(StoreSettings(postgres.new_database()), Redactor([]))
    async with bot.running():
        link = await moderators_link(bot)
        moderator = await log_in(bot, link)
        assert "already been used" in await refusal_of(bot, link)
        await moderator.send("POST", "logout")
        assert (await moderator.get("menu"))[0] == 401
        _, html = await (await log_in(bot)).get("audit?text=MODERATOR&action=granted&who=test:olga")
    assert "Set the level of test:mo to moderator" in html
