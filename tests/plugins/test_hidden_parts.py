"""What a document hides reaches the model from an attachment, and never from a knowledge folder."""

import io

import openpyxl
import pytest
import xlwt

from sixgate.plugins.documents.hidden.comments import shown_markdown, shown_rst
from sixgate.plugins.memory.knowledge.folder import Folder
from tests.documents import pdf, saved, zipped
from tests.plugins.test_formats import read

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def word(run, **parts):
    body = f"<w:document {WORD}><w:body><w:p><w:r><w:t>Public</w:t></w:r><w:r>{run}</w:r></w:p></w:body></w:document>"
    others = {f"word/{name}.xml": f"<w:{name} {WORD}>{xml}</w:{name}>" for name, xml in parts.items()}
    return zipped({"word/document.xml": body} | others)


def slides(hiding):
    from pptx import Presentation

    deck = Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    first.shapes.title.text = "Public"
    if hiding == "notes":
        first.notes_slide.notes_text_frame.text = "Secret"
    elif hiding == "slide":
        second.shapes.title.text = "Secret"
        second.element.set("show", "0")
    else:
        first.placeholders[1].text = "Secret"
        first.placeholders[1].element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    return saved(deck)


def opendocument(body, style=""):
    content = (
        f"<t:document-content xmlns:t='urn:t'>{style}<t:body><t:text>{body}</t:text></t:body></t:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def commented_pdf():
    import pypdf
    from pypdf.annotations import Text

    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Public")))
    writer.add_annotation(0, Text(rect=(0, 0, 9, 9), text="Secret"))
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def xlsx():
    workbook = openpyxl.Workbook()
    for row in (["Public", "Secret"], ["Secret", ""]):
        workbook.active.append(row)
    workbook.active.row_dimensions[2].hidden = True
    workbook.active.column_dimensions["B"].hidden = True
    return saved(workbook)


def xls():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Prices")
    for row, column, text in ((0, 0, "Public"), (0, 1, "Secret"), (1, 0, "Secret")):
        sheet.write(row, column, text)
    sheet.row(1).hidden = True
    sheet.col(1).hidden = True
    return saved(workbook)


def ods():
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Prices">'
        '<table:table-column/><table:table-column table:visibility="collapse"/>'
        f"<table:table-row>{cell('Public')}{cell('Secret')}</table:table-row>"
        f'<table:table-row table:visibility="filter">{cell("Secret")}</table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"})


FILES = {
    "comment.docx": lambda: word(
        '<w:commentReference w:id="1"/>',
        comments='<w:comment w:id="1"><w:p><w:r><w:t>Secret</w:t></w:r></w:p></w:comment>',
    ),
    "text.docx": lambda: word("<w:rPr><w:vanish/></w:rPr><w:t>Secret</w:t>"),
    "style.docx": lambda: word(
        '<w:rPr><w:rStyle w:val="Aside"/></w:rPr><w:t>Secret</w:t>',
        styles='<w:style w:type="character" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>',
    ),
    "notes.pptx": lambda: slides("notes"),
    "slide.pptx": lambda: slides("slide"),
    "shape.pptx": lambda: slides("shape"),
    "comment.odt": lambda: opendocument("<t:p><t:annotation><t:p>Secret</t:p></t:annotation>Public</t:p>"),
    "notes.odp": lambda: opendocument("<t:page><t:p>Public</t:p><t:notes><t:p>Secret</t:p></t:notes></t:page>"),
    "slide.odp": lambda: opendocument(
        "<t:page t:style-name='off'><t:p>Secret</t:p></t:page><t:page><t:p>Public</t:p></t:page>",
        "<t:style t:name='off'><t:drawing-page-properties t:visibility='hidden'/></t:style>",
    ),
    "comment.pdf": commented_pdf,
    "cells.xlsx": xlsx,
    "cells.xls": xls,
    "cells.ods": ods,
    "text.rtf": lambda: rb"{\rtf1 {\v Secret}\v Secret\v0 Public}",
    "text.html": lambda: b"<div hidden><p style='display: none'>Secret</div><p role=tabpanel hidden>Public",
    "comment.md": lambda: b"<!--\r\nSecret\r\n-->Public",
    "windows.md": lambda: "<!-- Secret -->Public".encode("utf-16"),
    "comment.rst": lambda: b".. To do:\n   Secret\n\nPublic",
}


@pytest.mark.parametrize("name", FILES)
def test_hidden_parts_are_left_out_only_on_request(name):
    data = FILES[name]()
    shown = read(data, name, hidden_parts=False).text
    assert ("Public" in shown, "Secret" in shown) == (True, False)
    assert "Secret" in read(data, name, invisible_text=True).text


async def test_a_knowledge_folder_leaves_out_the_speakers_notes(tmp_path):
    (tmp_path / "deck.pptx").write_bytes(slides("notes"))
    assert (await Folder(tmp_path, follow_links=True).read("deck.pptx")).text == "# Slide 1: Public\n\n# Slide 2"


def test_a_markdown_comment_in_code_is_shown():
    code = "Write `<!-- a -->`.\n\n```html\n<!-- b -->\n```\n"
    assert shown_markdown(f"{code}<!-- c --><!-- open") == f"{code}<!-- open"


def test_restructured_text_keeps_what_is_no_comment():
    text = ".. note::\n   Mind this.\n\n.. _target:\n\n.. [1] A footnote.\n\n..\n\n   A quotation.\n"
    assert shown_rst(text) == text.replace("..\n\n", "\n")
