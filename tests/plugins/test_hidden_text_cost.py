"""Looking for hidden text does no work where nothing could be hidden, and does the same work only once."""

from unittest.mock import Mock

import openpyxl
import pytest

from sixgate.plugins.documents.hidden import cells, html, stylesheets
from sixgate.plugins.documents.pages import html_text
from tests.documents import saved, zipped


def watch(monkeypatch, owner, name):
    watched = Mock(wraps=getattr(owner, name))
    monkeypatch.setattr(owner, name, watched)
    return watched


def test_a_page_without_styles_is_not_searched(monkeypatch):
    styles = watch(monkeypatch, html, "Styles")
    assert html_text("<p class='note'>Hello</p>", invisible_text=False) == "Hello"
    assert not styles.called


def test_a_style_that_many_elements_share_is_worked_out_once(monkeypatch):
    parsing = watch(monkeypatch, stylesheets.tinycss2, "parse_blocks_contents")
    colouring = watch(monkeypatch, html, "parse_color")
    assert html_text("<p style='color: #fffffe'>Hello</p>" * 50, invisible_text=False) == ""
    assert (parsing.call_count, colouring.call_count) == (1, 1)


def test_a_rule_for_a_class_that_the_page_lacks_is_not_matched():
    page = Mock(wraps=html.LexborHTMLParser("<p class='note'>Hello</p>"))
    stylesheets.Styles(page, [("".join(f".other{number} p {{color: red}}" for number in range(50)), "")])
    assert page.css.call_count < 5


@pytest.mark.parametrize("selector", [".Note", "p:not(.other)", "[title='a.b']", r".sm\:gone", "#one.note", ".é"])
def test_a_rule_that_matches_is_not_passed_over(selector):
    page = f"<style>{selector} {{display: none}}</style><p id=one class='note\tsm:gone é' title=a.b>Hello</p>"
    assert html_text(page, invisible_text=False) == ""


def test_a_sheet_that_hides_nothing_is_not_parsed(monkeypatch):
    workbook = openpyxl.Workbook()
    workbook.active.append(["hidden", 1])
    workbook.active.row_dimensions[1].height = 12.8
    rows = watch(monkeypatch, cells._XlsxSheets, "_unseen")
    assert cells.hidden_cells(saved(workbook)) == {"Sheet": cells.HiddenCells()}
    assert not rows.called


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("hiding", ['hidden="1"', "hidden = 'true'", 'hidden="&#49;"', 'ht="0.5"', 'ht="1e-3"'])
@pytest.mark.parametrize("chunk_bytes", [7, 2**20])
def test_a_hidden_row_is_found_however_it_is_written(monkeypatch, hiding, encoding, chunk_bytes):
    monkeypatch.setattr(cells, "_CHUNK_BYTES", chunk_bytes)
    parts = {
        "xl/workbook.xml": '<workbook><sheets><sheet name="Sheet" id="1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="1" Target="sheet.xml"/></Relationships>',
        "xl/sheet.xml": f'<worksheet><sheetData><row r="1" {hiding}/></sheetData></worksheet>'.encode(encoding),
    }
    assert cells.hidden_cells(zipped(parts))["Sheet"].rows == [range(1)]
