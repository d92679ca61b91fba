import io
import re

import PIL.Image
import pytest
import trio

from sixgate.gateway import Attachment
from sixgate.plugins.workspace.workspaces import Workspaces
from tests.documents import SCAN, pdf, saved

ORDERS = ("id,item\n" + "".join(f"{number},item {number}\n" for number in range(7000))).encode()


async def attach(bot, data, name, media_type="application/octet-stream", group=""):
    """Returns the message as the model got it."""
    bot.channel.uploads["file"] = data
    await bot.ask("Look", group=group, attachments=(Attachment("file", media_type, name),))
    return bot.model.requests[-1].messages[-1]


def kept(bot, owner="test:ann"):
    return [path for path in Workspaces(bot.host).of(owner).sizes() if not path.endswith("/")]


def told(bot):
    return "\n".join(bot.channel.texts("ann"))


def with_vision(bot, vision):
    bot.config = f'models."test/model".vision = {str(vision).lower()}'


async def test_the_rest_of_a_long_attachment_is_searched_and_paged(bot):
    async with bot.running():
        message = await attach(bot, ORDERS, "orders.csv")
        assert "item 6999" not in message.text
        assert "saved as attachments/orders.csv" in message.notes
        await bot.ask("/new")
        found = await bot.use("search_files", text="item 6999", path="attachments/orders.csv")
        start = int(re.search(r"start=(\d+)", found.text)[1])
        assert (await bot.use("read_file", path="attachments/orders.csv", start=start)).text == "| 6999 | item 6999 |"


async def test_a_kept_attachment_stays_outside_text_until_it_is_replaced(bot):
    async with bot.running():
        await attach(bot, b"See https://shop.test/terms", "a.txt")
        await bot.ask("/new")
        assert (await bot.use("read_file", path="attachments/a.txt")).provenance == "outside"
        await bot.ask("/new")
        await bot.use("write_file", path="attachments/a.txt", content="Mine")
        assert (await bot.use("read_file", path="attachments/a.txt")).provenance == "trusted"


async def test_an_attachment_replaces_no_file_and_is_kept_once(bot):
    async with bot.running():
        for data in (b"one", b"two", b"one"):
            await attach(bot, data, "../my notes.txt")
        assert kept(bot) == ["attachments/my_notes-2.txt", "attachments/my_notes.txt"]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("workspace.megabytes = 0.05", "The workspace is full"),
        ("permissions.levels.user = { storage_megabytes = 0.1, context_tokens = 16000 }", "no room"),
        ("permissions.levels.user.deny_tools = ['file::*']", ""),
        ("plugins.disable = ['workspace']", ""),
    ],
)
async def test_the_sender_is_told_when_the_rest_cannot_be_kept(bot, tmp_path, config, reason):
    bot.config = config
    async with bot.running():
        await attach(bot, ORDERS, "orders.csv")
        assert re.search(f"I read only the first .*{reason}", told(bot))
        assert not list(tmp_path.rglob("orders.csv"))


async def test_raw_shows_a_file_as_it_can_be_edited(bot):
    async with bot.running():
        await bot.use("write_file", path="a.html", content="<h1>Hi</h1>")
        assert (await bot.use("read_file", path="a.html")).text == "# Hi"
        assert (await bot.use("read_file", path="a.html", raw=True)).text == "<h1>Hi</h1>"


async def test_a_model_that_sees_gets_scanned_pages(bot):
    with_vision(bot, True)
    async with bot.running():
        assert len((await attach(bot, pdf("One", *[SCAN] * 6), "a.pdf")).images) == 5
        result = await bot.use("read_file", path="attachments/a.pdf", page=7)
        assert "scanned pages, in order: 7]" in result.text


async def test_scanned_pages_are_named_when_no_model_sees(bot):
    with_vision(bot, False)
    async with bot.running():
        assert not (await attach(bot, pdf("One", SCAN), "a.pdf")).images
        assert "In that document, page 2 is scanned and was not read." in told(bot)


@pytest.mark.parametrize(("kind", "size", "scaled"), [("jpeg", (9000, 200), (175, 7875)), ("tiff", (40, 20), (20, 40))])
async def test_a_photo_that_a_provider_would_refuse_is_made_to_fit_upright(bot, kind, size, scaled):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # the camera was held on its side
    with_vision(bot, True)
    async with bot.running():
        message = await attach(bot, saved(PIL.Image.new("RGB", size), kind, exif=exif), "", f"image/{kind}")
        photo = PIL.Image.open(io.BytesIO(message.images[0].data))
        assert (photo.format, photo.size) == ("JPEG", scaled)


async def test_stop_says_that_an_unread_attachment_is_not_kept(bot, autojump_clock, monkeypatch):
    async with bot.running():
        monkeypatch.setattr(bot.channel, "download", lambda *arguments: trio.sleep_forever())
        await bot.send("Look", attachments=(Attachment("file", "text/plain", "a.txt"),))
        await trio.sleep(5)
        await bot.ask("/stop")
        await trio.sleep(5)
    assert "".join(bot.channel.texts("ann")).count("I have not kept any attachment") == 1
