"""Attachments and fetched pages lose their invisible text. What their owner can unhide stays, marked as hidden."""

import openpyxl
import pytest
from openpyxl.styles import Font
from pptx import Presentation

from sixgate.gateway import Attachment
from tests.documents import saved
from tests.plugins.test_formats import read
from tests.plugins.test_hidden_parts import FILES

PAGE = b"<p>Public<p style='color:white'>Secret"


async def attach(bot):
    bot.channel.uploads["page"] = PAGE
    await bot.ask("Read", attachments=(Attachment("page", "text/html", name="page.html"),))


async def test_the_model_does_not_get_an_attachments_invisible_text(bot):
    async with bot.running():
        await attach(bot)
    text = bot.model.requests[0].messages[-1].text
    assert ("Public" in text, "Secret" in text) == (True, False)


@pytest.mark.parametrize("raw", [False, True])
async def test_a_saved_file_shows_its_invisible_text_only_when_read_raw(bot, raw):
    bot.channel.uploads["text"] = FILES["text.rtf"]()
    async with bot.running():
        await bot.ask("Read", attachments=(Attachment("text", "application/rtf", name="text.rtf"),))
        assert ("Secret" in (await bot.use("read_file", path="attachments/text.rtf", raw=raw)).text) == raw


def test_a_fetched_page_loses_its_invisible_text():
    assert read(PAGE, media_type="text/html", url="https://example.org/").text == "Public"


def test_hidden_rows_and_columns_are_marked_and_a_white_cell_is_left_out():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["Item", "Cost"], ["Tea", 2], ["Cake", 3], ["Secret"]):
        sheet.append(row)
    sheet.row_dimensions[3].hidden = True
    sheet.column_dimensions["B"].hidden = True
    sheet["A4"].font = Font(color="FFFFFF")
    document = read(saved(workbook), "costs.xlsx")
    assert document.text.splitlines()[2:] == [
        "| Item | Cost (hidden column) |",
        "| --- | --- |",
        "| Tea | 2 |",
        "| Cake (hidden row) | 3 |",
    ]
    assert document.remarks == ("the invisible cells of the sheet Sheet were not read",)


def test_a_hidden_slide_is_marked():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text = "Spare"
    slide.element.set("show", "0")
    assert read(saved(deck), "deck.pptx").text == "# Slide 1 (hidden): Spare"
