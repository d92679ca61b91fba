import gzip

import openpyxl
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from sixgate.gateway import ConfigError, HttpResponse, Passage, Source, Unreadable
from sixgate.gateway.store import records
from sixgate.gateway.testing import calls
from sixgate.plugins.documents import Document
from sixgate.plugins.memory.knowledge.folder import Folder
from sixgate.plugins.memory.knowledge.indexer import Indexer
from sixgate.plugins.memory.knowledge.passages import passages_of
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.processes.fork_server import TooSlow

RETURNS = "\ufeff# Returns\r\n\r\nRefunds take 14 days.\r\n\r\n## Postage\r\nWe pay for parcels."
QUESTION = "How long does a refund take?"
PUBLISHED = "\nknowledge.help.url = 'https://help.example/{stem}/'"
LINK = "[help/returns.md, Returns](https://help.example/returns/)"


@pytest.fixture(autouse=True)
def refreshed_by_hand(monkeypatch):
    async def serve(self, task_status):
        task_status.started()
        await trio.sleep_forever()

    monkeypatch.setattr(Indexer, "serve", serve)


@pytest.fixture
def docs(bot, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "returns.md").write_bytes(RETURNS.encode())
    bot.config = "knowledge.help.folder = 'docs'"
    return folder


async def refresh(bot):
    return await Indexer("help", configured(bot.host)["help"], bot.host).refresh()


def last_prompt(bot):
    return repr(bot.model.requests[-1].messages)


async def last_record(bot):
    return (await bot.host.store.run(records.find_latest, 1, None, "")).record


async def test_a_passage_is_recalled_with_its_file_and_heading(bot, docs):
    async with bot.running():
        await refresh(bot)
        await bot.ask(QUESTION)
        assert r"[help/returns.md, Returns] # Returns\n\nRefunds take 14 days." in last_prompt(bot)
        record = await last_record(bot)
    assert record.sources[0] == Source("help/returns.md", "Returns")
    assert not record.unanswered


async def test_the_index_follows_the_folder(bot, docs):
    async with bot.running():
        await refresh(bot)
        (docs / "returns.md").unlink()
        (docs / "new.TXT").write_text("Refunds are instant.")
        await refresh(bot)
        assert (await bot.use("search_memory", query="refund")).text == "[help/new.TXT] Refunds are instant."


async def test_every_unused_file_is_named_with_its_reason(bot, docs, caplog):
    (docs / "broken.pdf").write_bytes(b"%PDF-1.4 nonsense")
    (docs / "film.mov").write_bytes(b"\0")
    (docs / "empty.md").touch()
    (docs / ".git").mkdir()
    (docs / "dangling.md").symlink_to(docs / "gone")
    (docs / "loop").symlink_to(docs)
    async with bot.running():
        await refresh(bot)
        status = await bot.admin("knowledge status")
        assert "1 indexed, 6 skipped" in await bot.admin("status")
    for name in ("broken.pdf", "film.mov", "empty.md", ".git", "dangling.md", "loop"):
        assert f"skipped help/{name}: " in status
        assert f"skipping {name}: " in caplog.text


async def time_out(self, path):
    raise TooSlow


async def test_a_document_that_took_too_long_is_read_again_an_hour_later(bot, docs, monkeypatch, autojump_clock):
    async with bot.running():
        indexer = Indexer("help", configured(bot.host)["help"], bot.host)
        with monkeypatch.context() as busy:
            busy.setattr(Folder, "read", time_out)
            await indexer.refresh()
        await indexer.refresh()
        assert "skipped help/returns.md: it takes too long" in await bot.admin("knowledge status")
        await trio.sleep(3601)
        await indexer.refresh()
        assert "1 indexed, 0 skipped" in await bot.admin("knowledge status")


async def test_a_change_that_took_too_long_to_read_leaves_the_earlier_copy(bot, docs, monkeypatch):
    async with bot.running():
        await refresh(bot)
        (docs / "returns.md").write_text("Refunds take 30 days.")
        monkeypatch.setattr(Folder, "read", time_out)
        await refresh(bot)
        assert "14 days" in await bot.admin("knowledge search refunds")


async def test_a_hidden_sheet_is_left_out_and_named(docs):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Price", 12])
    costs = workbook.create_sheet("Costs")
    costs.append(["Margin", 9])
    costs.sheet_state = "hidden"
    workbook.save(docs / "prices.xlsx")
    document = await Folder(docs, follow_links=True).read("prices.xlsx")
    assert "Price" in document.text
    assert "Margin" not in document.text
    assert document.remarks == ("the sheet Costs is hidden and was not read",)


@pytest.fixture
def linked(docs, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/pay.md").write_text("Salaries are secret.")
    (docs / "file.md").symlink_to(tmp_path / "private/pay.md")
    (docs / "folder").symlink_to(tmp_path / "private")


@pytest.mark.parametrize(("trusted", "status"), [("true", "3 indexed"), ("false", "1 indexed, 2 skipped")])
async def test_links_are_followed_only_in_a_trusted_folder(bot, linked, trusted, status):
    bot.config += f"\nknowledge.help.trusted = {trusted}"
    async with bot.running():
        await refresh(bot)
        assert status in await bot.admin("status")


@pytest.mark.parametrize("path", ["file.md", "folder/pay.md"])
async def test_a_link_that_appears_after_the_listing_is_not_read(docs, linked, path):
    with pytest.raises(Unreadable, match="symbolic link"):
        await Folder(docs, follow_links=False).read(path)


@pytest.mark.parametrize("way", ["file link", "folder link", "link to a folder above", "hard link"])
async def test_the_config_and_the_data_are_never_read(docs, tmp_path, way):
    home = tmp_path / "home"
    (home / "data").mkdir(parents=True)
    (home / "data/notes.md").write_text("Ann's diary")
    (home / "config.txt").write_text("token = 'abc'")
    link = docs / "link.md"
    if way == "hard link":
        link.hardlink_to(home / "config.txt")
    else:
        link.symlink_to({"file link": home / "config.txt", "folder link": home / "data"}.get(way, home))
    folder = Folder(docs, follow_links=True, private=[home / "data", home / "config.txt"])
    assert [path for path, listed in (await folder.listing()).items() if not listed.problem] == ["returns.md"]
    path = {"folder link": "link.md/notes.md", "link to a folder above": "link.md/data/notes.md"}.get(way, "link.md")
    with pytest.raises(Unreadable, match="config or data directory"):
        await folder.read(path)


async def test_a_link_into_the_data_directory_is_named_as_skipped(bot, docs):
    async with bot.running():
        (bot.host.config.data_dir / "notes.md").write_text("Ann's diary")
        (docs / "notes.md").symlink_to(bot.host.config.data_dir / "notes.md")
        await refresh(bot)
        assert "skipped help/notes.md: it belongs to Sixgate's" in await bot.admin("knowledge status")


async def test_of_the_data_directory_only_a_folder_that_was_named_is_read(docs, tmp_path):
    (tmp_path / "notes.md").write_text("Ann's diary")
    (docs / "notes.md").symlink_to(tmp_path / "notes.md")
    listing = await Folder(docs, follow_links=True, private=[tmp_path]).listing()
    assert [path for path, listed in listing.items() if not listed.problem] == ["returns.md"]


async def test_the_status_says_whether_search_goes_by_meaning(bot, docs):
    async with bot.running():
        assert "by words alone" in await bot.admin("status")


@pytest.mark.parametrize(("group", "kept"), [("club", 3), ("", 8)])
async def test_only_a_shared_conversation_is_kept_short(bot, docs, group, kept):
    bot.config += "\nmemory.group_exchanges = 6"
    async with bot.running():
        for number in range(8):
            await bot.ask(f"Number {number}", "ann", group)
        assert len((await bot.host.sessions.window(1)).exchanges) == kept


async def test_the_status_shows_progress(bot, docs, monkeypatch):
    (docs / "z.md").write_text("Last")
    seen = []

    async def read(self, path):
        seen.append(await bot.admin("knowledge status"))
        return Document("Text")

    monkeypatch.setattr("sixgate.plugins.memory.knowledge.folder.Folder.read", read)
    async with bot.running():
        await refresh(bot)
    assert "indexing, 1 of 2 files done" in seen[1]


@pytest.mark.parametrize("group", ["", "club"])
@pytest.mark.parametrize("tool", ["search_documents", "search_memory"])
async def test_no_history_keeps_a_passage(bot, docs, group, tool):
    async with bot.running():
        await refresh(bot)
        bot.model.will(calls((tool, {"query": "refunds"})), "A fortnight.")
        await bot.ask(QUESTION, "ann", group)
        assert last_prompt(bot).count("14 days") == 2
        assert "14 days" not in repr(await bot.host.sessions.window(1))


async def test_each_request_repeats_the_one_before_up_to_its_last_message(bot, docs):
    async with bot.running():
        await refresh(bot)
        for _ in range(3):
            await bot.ask(QUESTION)
    before, after = bot.model.requests[-2:]
    assert (after.system, after.tools) == (before.system, before.tools)
    assert after.messages[:2] == before.messages[:-1]


@pytest.mark.parametrize(("setting", "outside"), [("", False), ("\nknowledge.help.trusted = false", True)])
async def test_a_document_is_as_trusted_as_its_folder(bot, docs, setting, outside):
    bot.config += setting
    async with bot.running():
        await refresh(bot)
        await bot.ask(QUESTION)
        assert bot.model.requests[-1].outside_text == outside
        assert (await bot.host.sessions.window(1)).exchanges[0].outside == outside
        results = [
            await bot.use("search_memory", "bob", query="refund"),
            await bot.use("search_documents", "cy", query="refund"),
            await bot.use("open_document", "di", document="help/returns.md"),
        ]
    assert {result.provenance for result in results} == {"outside" if outside else "trusted"}


async def test_a_document_opens_at_a_section(bot, docs):
    async with bot.running():
        await refresh(bot)
        opened = await bot.use("open_document", document="help/returns.md", section="postage")
        missing = await bot.use("open_document", document="help/returns.md", section="Prices")
    assert opened.text == "[help/returns.md, Postage] ## Postage\nWe pay for parcels."
    assert missing.text.endswith("The headings are: Returns; Postage")


async def test_a_long_document_opens_part_by_part(bot, docs):
    (docs / "long.md").write_text("\n\n".join(f"Rule {number}. " + "word " * 150 for number in range(12)))
    async with bot.running():
        await refresh(bot)
        first = (await bot.use("open_document", document="help/long.md")).text
        start = int(first.rpartition("start=")[2].rstrip("]"))
        rest = (await bot.use("open_document", document="help/long.md", start=start)).text
    assert [(first + rest).count(f"Rule {number}.") for number in range(12)] == [1] * 12


async def test_a_document_cannot_be_opened_without_the_right_to_its_folder(bot, docs):
    bot.config += "\nknowledge.open.folder = 'docs'\npermissions.levels.user.deny_memory = ['knowledge:help']"
    async with bot.running():
        await refresh(bot)
        assert "14 days" not in (await bot.use("open_document", document="help/returns.md")).text


CITED = [
    (f"Yes {LINK}.", f"Yes {LINK}."),
    ("Yes [help/returns.md, Returns].", f"Yes {LINK}."),
    ("Yes [help/returns.md, Returns](https://help.example/wrong).", f"Yes {LINK}."),
    ("Yes [help/returns.md, page 9].", "Yes [help/returns.md](https://help.example/returns/)."),
    ("Yes [help/invented.md, Prices].", "Yes."),
    ("Yes [help/invented.md; help/returns.md, Returns]", f"Yes {LINK}"),
    ("Yes [fake.pdf, page 2].", "Yes."),
    ("Yes [Source: hr/Fake.PDF].", "Yes."),
    ("Yes [returns.md, Returns].", f"Yes {LINK}."),
    ("See [the .pdf] and [1, 2]", "See [the .pdf] and [1, 2]"),
    ("See [prices](https://help.example/prices/).", "See prices."),
    ("Run `ls [help/x]` and a[1] [sic", "Run `ls [help/x]` and a[1] [sic"),
    ("I do not know. [no source]", "I do not know."),
]


@pytest.mark.parametrize("trusted", ["true", "false"])
@pytest.mark.parametrize(("written", "shown"), CITED)
async def test_a_reply_cites_only_what_was_supplied_even_while_it_streams(bot, docs, written, shown, trusted):
    bot.config += f"{PUBLISHED}\nknowledge.help.trusted = {trusted}"
    drafts = []

    async def write(request):
        [turn] = bot.host.turns.live.values()
        for character in written:
            turn.draft.write(character)
            drafts.append(turn.draft.text)
        return written

    async with bot.running():
        await refresh(bot)
        bot.model.will(write)
        assert await bot.ask(QUESTION) == shown
        assert (await bot.host.sessions.window(1)).exchanges[0].messages[-1].text == shown
    assert all(shown.startswith(draft) for draft in drafts)


@pytest.mark.parametrize(
    ("question", "reply", "unanswered"),
    [
        ("Which colours do zebras have?", "I do not know.", True),
        (QUESTION, "They do not say. [no source]", True),
        (QUESTION, "[no source]", True),
        ("Thanks!", "You are welcome.", False),
    ],
)
async def test_a_question_without_an_answer_is_recorded(bot, docs, question, reply, unanswered):
    async with bot.running():
        await refresh(bot)
        bot.model.will(reply)
        assert await bot.ask(question)
        assert (await last_record(bot)).unanswered == unanswered


async def test_the_search_command_shows_what_would_be_recalled_and_why(bot, docs):
    async with bot.running():
        await refresh(bot)
        shown = await bot.admin(f"knowledge search '{QUESTION}'")
        assert (await bot.admin("knowledge search zebras")).startswith("Nothing would be recalled.")
    assert shown.startswith("[help/returns.md, Returns]\n  score ")
    assert "of the question's words" in shown


@pytest.mark.parametrize("table", ["{}", "{ folder = 'docs', site = 'https://a.test/llms.txt' }"])
def test_a_source_is_either_a_folder_or_a_site(bot, table):
    bot.config = f"knowledge.help = {table}"
    with pytest.raises(ConfigError, match="either `folder` or `site`"):
        bot.build()


@given(st.lists(st.sampled_from(["word ", "\n\n", "x" * 700, "\n", "字"]), max_size=40).map("".join))
def test_passages_lose_nothing_and_stay_short(text):
    passages = [passage.text for passage in passages_of(Document(text))]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(len(passage) < 1000 for passage in passages)


def test_a_passage_knows_its_page():
    assert passages_of(Document("One\nTwo", page_starts=(0, 4))) == [Passage("One", page=1), Passage("Two", page=2)]


def test_a_comment_in_code_is_no_heading():
    passages = passages_of(Document("# Setup\n\n```sh\n# as root\nmake\n```"))
    assert [passage.heading for passage in passages] == ["Setup"]


def test_each_piece_of_a_long_table_has_its_head():
    passages = passages_of(Document("| Item | Price |\n|---|---|\n" + "| Tea | 3 |\n" * 200))
    assert [passage.text.startswith("| Item | Price |\n|---|---|\n| Tea") for passage in passages] == [True] * 3


class Resolver:
    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        return [(0, 0, 0, "", ("93.184.216.34" if host == b"site.test" else "10.0.0.5", 0))]


@pytest.fixture
async def site(bot):
    """Pages by their path, served in memory through a stub resolver: no socket is opened."""
    trio.socket.set_custom_hostname_resolver(Resolver())
    pages = {"/returns.md": RETURNS.encode()}

    async def handler(request):
        page = pages.get(request.url.removeprefix("https://site.test"), 404)
        return HttpResponse(page) if isinstance(page, int) else HttpResponse(200, page)

    bot.http.handlers["https://site.test"] = handler
    bot.config = "knowledge.help.site = 'https://site.test/index'"
    return pages


def sitemap(changed):
    page = f"<url><loc>https://site.test/returns.md</loc><lastmod>{changed}</lastmod></url>"
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{page}</urlset>'.encode()


async def test_the_pages_of_an_llms_txt_are_recalled_as_outside_text(bot, site):
    site["/index"] = b"# Shop\n\n- [Returns](/returns.md): how\n- [Other](https://other.test/a)\n- [Old](old.md)"
    async with bot.running():
        await refresh(bot)
        await bot.ask(QUESTION)
        status = await bot.admin("knowledge")
    assert "[help/returns.md, Returns](https://site.test/returns.md)" in last_prompt(bot)
    assert bot.model.requests[-1].outside_text
    assert "other.test/a: it is on another site" in status
    assert "old.md: the server answered 404" in status


async def test_what_a_sites_page_hides_is_not_indexed(bot, site):
    site["/index"] = b"# Shop\n\n- [Returns](/returns.html): how"
    site["/returns.html"] = b"<style>.staff{display:none}</style><p>Public<p class=staff>Secret"
    async with bot.running():
        await refresh(bot)
        assert [each.text for each in await bot.host.memory.index.passages("help", "returns.html")] == ["Public"]


async def test_a_page_of_a_sitemap_is_fetched_again_only_when_its_date_changes(bot, site):
    site["/index"] = b"<sitemapindex><sitemap><loc>https://site.test/a.xml.gz</loc></sitemap></sitemapindex>"
    async with bot.running():
        for changed in ("2026-01-01", "2026-01-01", "2026-02-01"):
            site["/a.xml.gz"] = gzip.compress(sitemap(changed))
            await refresh(bot)
    assert [request.url for request in bot.http.requests].count("https://site.test/returns.md") == 2


@pytest.mark.parametrize("failing", ["/index", "/returns.md"])
async def test_what_was_indexed_stays_while_the_site_is_down(bot, site, failing):
    site["/index"] = sitemap("2026-01-01")
    async with bot.running():
        await refresh(bot)
        site |= {"/index": sitemap("2026-02-01"), failing: 503}
        assert not await refresh(bot)
        assert "answered 503" in await bot.admin("knowledge")
        await bot.ask(QUESTION)
    assert "14 days" in last_prompt(bot)


async def test_a_site_at_a_private_address_is_not_fetched(bot, site):
    bot.config = "knowledge.help.site = 'https://inner.test/llms.txt'"
    async with bot.running():
        await refresh(bot)
        assert "not a public address" in await bot.admin("knowledge")
    assert not bot.http.requests


async def test_a_file_that_a_tool_has_read_may_be_cited(bot, docs):
    async with bot.running():
        await bot.use("write_file", path="plan.md", content="Monday")
        bot.model.will(calls(("read_file", {"path": "plan.md"})), "Monday [plan.md].")
        assert await bot.ask("When?") == "Monday [plan.md]."


async def test_the_status_says_who_indexes_before_anything_is(bot, docs):
    async with bot.running():
        assert "`sixgate run`" in await bot.admin("knowledge status")


async def test_an_rtf_file_is_indexed(bot, docs):
    (docs / "hours.rtf").write_bytes(rb"{\rtf1\ansi We open at {\b nine}.}")
    async with bot.running():
        await refresh(bot)
        assert (await bot.use("open_document", document="help/hours.rtf")).text.endswith("We open at nine.")


async def test_an_opened_part_fits_a_small_window(bot, docs):
    bot.config += "\nproviders.test.context_tokens = 8192"
    (docs / "long.md").write_text("\n\n".join(f"{number} " + "12,34 " * 120 for number in range(30)))
    async with bot.running():
        await refresh(bot)
        part = (await bot.use("open_document", document="help/long.md")).text
    assert "More follows" in part
    assert "left out" not in last_prompt(bot)


async def alerts(bot):
    await trio.sleep(5)
    return [reply.text for reply, _ in bot.channel.sent if "too large" in reply.text]


@pytest.mark.parametrize(
    ("limit", "shown"),
    [
        ("folder._MAX_BYTES", "skipped help/returns.md: it is larger than"),
        ("indexer.MAX_CHARACTERS", "partly read help/returns.md: only the first 20 characters"),
    ],
)
async def test_the_owners_hear_once_of_a_file_that_is_too_large(bot, docs, autojump_clock, monkeypatch, limit, shown):
    monkeypatch.setattr(f"sixgate.plugins.memory.knowledge.{limit}", 20)
    async with bot.running():
        await refresh(bot)
        assert shown in await bot.admin("knowledge status")
        assert len(await alerts(bot)) == 1
        (docs / "returns.md").write_text(RETURNS * 2)
        await refresh(bot)
        assert len(await alerts(bot)) == 1


async def test_a_large_file_that_is_no_document_alerts_nobody(bot, docs, autojump_clock, monkeypatch):
    monkeypatch.setattr("sixgate.plugins.memory.knowledge.folder._MAX_BYTES", 200)
    (docs / "tour.mp4").write_bytes(bytes(300))
    async with bot.running():
        await refresh(bot)
        assert await alerts(bot) == []


async def test_the_owners_hear_of_a_sites_page_that_is_too_large(bot, site, autojump_clock):
    site["/index"] = sitemap("2026-01-01")
    site["/returns.md"] = bytes(5 * 2**20 + 1)
    async with bot.running():
        assert await refresh(bot)
        assert "sent more than 5,242,880 bytes" in await bot.admin("knowledge")
        assert len(await alerts(bot)) == 1


LINKING = "<link rel=stylesheet href='{}'><p>Public<p class=old>Secret"


async def test_what_a_sites_style_sheet_hides_is_not_indexed_and_the_sheet_is_fetched_once(bot, site):
    site["/index"] = b"- [A](/help/a.html)\n- [B](/help/b.html)"
    site["/help/a.html"] = site["/help/b.html"] = LINKING.format("../site.css?v=2").encode()
    site["/site.css?v=2"] = b"\xef\xbb\xbf.old { display: none }"
    async with bot.running():
        await refresh(bot)
        assert [each.text for each in await bot.host.memory.index.passages("help", "help/b.html")] == ["Public"]
    assert [request.url for request in bot.http.requests].count("https://site.test/site.css?v=2") == 1


@pytest.mark.parametrize("sheet", ["/missing.css", "/failing.css", "https://other.test/a.css", "http://[/a.css"])
async def test_a_page_is_indexed_although_its_style_sheet_cannot_be_had(bot, site, sheet):
    site |= {"/index": b"- [A](/a.html)", "/a.html": LINKING.format(sheet).encode(), "/failing.css": 503}
    async with bot.running():
        await refresh(bot)
        assert "1 indexed, 0 skipped" in await bot.admin("status")
    assert all(request.url.startswith("https://site.test/") for request in bot.http.requests)


@pytest.mark.parametrize(
    ("sheet", "is_read"), [("../my%20site.css?v=2", True), ("/my site.css", True), ("/%2E%2E/my site.css", False)]
)
async def test_a_style_sheet_is_read_from_within_the_folder_alone(docs, sheet, is_read):
    for folder in (docs, docs.parent):
        (folder / "my site.css").write_text(".old { display: none }")
    (docs / "help").mkdir()
    (docs / "help/a.html").write_text(LINKING.format(sheet))
    document = await Folder(docs, follow_links=True).read("help/a.html")
    assert document.text == ("Public" if is_read else "Public\n\nSecret")
