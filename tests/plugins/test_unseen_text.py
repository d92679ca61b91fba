"""Text that a reader cannot see stays out of a knowledge source, and text that only seems hidden stays in.

Each file has `Secret` where nobody sees it, or `Public` where a reader does.
"""

import io

import openpyxl
import pypdf
import pytest
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, PatternFill
from openpyxl.styles.colors import Color
from openpyxl.worksheet.table import Table
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Inches, Pt
from pypdf.annotations import Rectangle

from tests.documents import SCAN, pdf, saved, zipped
from tests.plugins.test_formats import read
from tests.plugins.test_hidden_parts import WORD, opendocument


def check(data, name, word):
    shown = read(data, name, hidden_parts=False).text
    assert ("Plain" in shown, word in shown) == (True, word == "Public")
    assert word in read(data, name, invisible_text=True).text


def word_in(text):
    return "Secret" if "Secret" in text else "Public"


SCRIPT = "<script src=site.js></script>"
LINK = "<link rel=stylesheet href=site.css>"


@pytest.mark.parametrize(
    "html",
    [
        "<style>.a{display:none}</style><p class=a>Secret",
        "<style>#a, b{visibility:hidden}</style><p id=a>Secret",
        "<style>@media screen{.a{DISPLAY:None!important}}</style><p class=a style='display:block'>Secret",
        "<style>div{.a{display:none}}</style><div><p class=a>Secret</div>",
        "<style>.a{display:none}.show{display:block}</style><p class=a>Secret",
        "<style>:root{--paper:#fff}.a{color:var(--paper)}</style><p class=a>Secret",
        f"<style>.internal{{display:none}}</style>{SCRIPT}<p class=internal>Secret",
        "<script>menu.classList.toggle('off')</script><style>.off{display:none}</style><p class=off>Secret",
        "<p style='color:#fefefe'>Secret",
        "<p><font color=white>Secret</font>",
        "<div style='background:rgb(0 0 0)'><p>Secret</div>",
        "<p style='color:transparent'>Secret",
        "<p style='font-size:0'>Secret",
        "<p style='opacity:0'>Secret",
        "<p style='position:absolute;left:-9999px'>Secret",
        "<p style='height:0;overflow:hidden'>Secret",
        f"{LINK}<p style='color:#000;background:#000'>Secret",
        "<style>.a{background:#123;color:white}</style><div class=a><p>Public</div>",
        "<div style='background:url(night.jpg)'><p style='color:white'>Public</div>",
        "<div><img src=a.jpg style='position:absolute'><p style='color:white'>Public</div>",
        "<table><tr><td bgcolor=navy><font color=white>Public</font></table>",
        f"{LINK}<div class=hero><p style='color:white'>Public</div>",
        "<p style='background:linear-gradient(red,blue);background-clip:text;color:transparent'>Public",
        "<p style='color:#ccc'>Public",
        "<div style='font-size:0'><p style='font-size:14px'>Public</div>",
        "<div style='visibility:hidden'><p style='visibility:visible'>Public</div>",
        "<style>#a{display:block}.a{display:none}</style><p id=a class=a>Public",
        "<style>@media print{p{display:none}}</style><p>Public",
        "<style>.a{display:none}@media(min-width:600px){.a{display:block}}</style><p class=a>Public",
        "<details><summary>Why?</summary>Public</details>",
        "<style>.a{display:none}input:checked~.a{display:block}</style><input type=checkbox><p class=a>Public",
        "<style>.a{max-height:0;overflow:hidden}.b.open .a{max-height:9em}</style><div class=b><p class=a>Public</div>",
        "<button aria-controls=a>Why?</button><hr><p id=a hidden>Public",
        f"<style>.a{{display:none}}</style>{SCRIPT}<button>Why?</button> <p class=a>Public",
        f"{SCRIPT}<div class=faq-item><h3>Why?</h3><p style='display:none'>Public</div>",
        "<b onclick=\"show('a')\">Why?</b><hr><p id=a style='display:none'>Public",
        f"{SCRIPT}<p style='opacity:0;transform:translateY(9px)'>Public",
        "<style>.sr-only{position:absolute;clip:rect(0,0,0,0)}</style><p class=sr-only>Public",
        "<style>p:::{color:red} }{ @media{ p{color:</style><p style='color:;;:'>Public",
    ],
)
def test_a_web_page(html):
    check(f"<p>Plain</p>{html}".encode(), "a.html", word_in(html))


def test_a_books_style_sheet_counts():
    book = {
        "META-INF/container.xml": "<c><rootfile full-path='a.opf'/></c>",
        "a.opf": "<p><manifest><item id='a' href='a.html'/></manifest><spine><itemref idref='a'/></spine></p>",
        "a.html": "<link rel='stylesheet' href='css/a.css'/><p>Plain</p><p class='a'>Secret</p>",
        "css/a.css": ".a { display: none }",
    }
    check(zipped(book), "a.epub", "Secret")


def paragraph(text, run="<w:color w:val='FFFFFF'/>", around=""):
    return f"<w:p><w:pPr>{around}</w:pPr><w:r><w:rPr>{run}</w:rPr><w:t>{text}</w:t></w:r></w:p>"


NAVY = "<w:shd w:val='clear' w:fill='000080'/>"
FLOATING = "<w:p><w:r><w:pict/></w:r></w:p>"


@pytest.mark.parametrize(
    "body",
    [
        paragraph("Secret"),
        paragraph("Secret", "<w:rStyle w:val='White'/>"),
        paragraph("Secret", "<w:sz w:val='2'/>"),
        paragraph("Secret", "<w:highlight w:val='black'/>"),
        paragraph("Secret", "<w:color w:val='000080'/>", NAVY),
        f"{FLOATING}<w:p><w:r><w:br w:type='page'/></w:r></w:p>{paragraph('Secret')}",
        paragraph("Public", around=NAVY),
        paragraph("Public", "", "<w:shd w:val='clear' w:fill='000000'/>"),
        FLOATING + paragraph("Public"),
        f"<w:tbl><w:tr><w:tc><w:tcPr>{NAVY}</w:tcPr>{paragraph('Public')}</w:tc></w:tr></w:tbl>",
        f"<w:tbl><w:tblPr><w:tblStyle w:val='Dark'/></w:tblPr><w:tr><w:tc>{paragraph('Public')}</w:tc></w:tr></w:tbl>",
    ],
)
def test_a_word_file(body):
    styles = (
        "<w:style w:type='character' w:styleId='White'><w:rPr><w:color w:val='FFFFFF'/></w:rPr></w:style>"
        f"<w:style w:type='table' w:styleId='Dark'><w:tblStylePr><w:tcPr>{NAVY}</w:tcPr></w:tblStylePr></w:style>"
    )
    parts = {
        "word/document.xml": f"<w:document {WORD}><w:body>{paragraph('Plain', '')}{body}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {WORD}>{styles}</w:styles>",
    }
    check(zipped(parts), "a.docx", word_in(body))


def paint(fill, colour):
    fill.solid()
    fill.fore_color.rgb = RGBColor.from_string(colour)


@pytest.mark.parametrize(
    ("word", "how"),
    [
        *(("Secret", how) for how in ("white", "theme", "tiny", "off the slide", "covered", "black on black")),
        *(("Public", how) for how in ("dark slide", "dark master", "dark box", "dark panel", "dark cell", "plain")),
    ],
)
def test_a_slide(word, how):
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plain"
    slide.shapes.title.text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(200, 0, 0)
    around = (Inches(1), Inches(3), Inches(5), Inches(3))
    if how in ("dark panel", "black on black"):
        paint(slide.shapes.add_shape(1, *around).fill, "000000")
    box = slide.shapes.add_textbox(Inches(20 if how == "off the slide" else 2), Inches(4), Inches(2), Inches(1))
    if how == "dark cell":
        box = slide.shapes.add_table(1, 1, *around).table.cell(0, 0)
    run = box.text_frame.paragraphs[0].add_run()
    run.text = word
    if how == "white" or how.startswith("dark"):
        run.font.color.rgb = RGBColor(255, 255, 255)
    elif how == "theme":
        run.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    elif how == "tiny":
        run.font.size = Pt(1)
    elif how == "covered":
        paint(slide.shapes.add_shape(1, *around).fill, "FFFFFF")
    darkened = {"dark slide": slide.background, "dark master": deck.slide_master.background, "dark box": box}
    if how in darkened:
        paint(darkened[how].fill, "000040")
    check(saved(deck), "a.pptx", word)


def drawn(content, *, first=None, rotation=0, annotation=None):
    """A page that says `Plain`, and on which `content` is drawn. `first` is a page to draw on."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Plain")))
    page = writer.pages[0]
    stream = page["/Contents"].get_object()
    stream.set_data(stream.get_data() + b" " + content.encode())
    if first:
        page.merge_transformed_page(pypdf.PdfReader(io.BytesIO(first)).pages[0], (4, 0, 0, 2, 0, 0), over=False)
    if annotation:
        writer.add_annotation(0, annotation)
    page.rotate(rotation)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def line(text, size=9, at="20 50"):
    return f"BT /F {size} Tf {at} Td ({text}) Tj ET"


BAR = "15 45 90 16 re f"


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "content",
    [
        f"1 g {line('Secret')}",
        f"{line('Some other words')} 1 g {line('Secret', at='22 51')}",
        f"3 Tr {line('Secret')}",
        line("Secret", size=1),
        line("Secret", at="300 50"),
        f"{line('Secret')} {BAR}",
        f"{BAR} {line('Secret')}",
        f"{line('Secret')} 1 g {BAR}",
        f"0 0 5 5 re W n {line('Secret')}",
        f"{BAR} 1 g {line('Public')}",
        f"1 1 0 rg {BAR} 0 g {line('Public')}",
        f"0.8 g {line('Public')}",
        f"1 g 2 Tr {line('Public')}",
        line("Public", size=4),
    ],
)
def test_a_pdf(content, rotation):
    check(drawn(content, rotation=rotation), "a.pdf", word_in(content))


def test_a_box_over_one_word_of_a_pdf_leaves_the_rest_of_its_line():
    box = Rectangle(rect=(37, 47, 66, 59), interior_color="000000")
    text = read(drawn(line("Pay Secret I - now."), annotation=box), "a.pdf", hidden_parts=False).text
    assert sorted(text.splitlines()) == ["Pay I - now.", "Plain"]


def test_the_recognised_text_of_a_scan_is_read():
    check(drawn(f"3 Tr {line('Public')}", first=pdf(SCAN)), "a.pdf", "Public")


@pytest.mark.parametrize(
    ("word", "how"),
    [
        *(("Secret", how) for how in ("white", "theme", "format", "black on black", "run", "narrow")),
        *(("Public", how) for how in ("filled", "rule", "table", "visible run")),
    ],
)
def test_an_xlsx_file(word, how):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Plain", word])
    cell = sheet["B1"]
    if how in ("white", "theme", "filled", "rule", "table", "visible run"):
        cell.font = Font(color=Color(theme=0) if how == "theme" else "FFFFFF")
    if how in ("filled", "black on black"):
        cell.fill = PatternFill("solid", fgColor="000000")
    elif how == "format":
        cell.number_format = ";;;"
    elif how == "narrow":
        sheet.column_dimensions["B"].width = 0.01
    elif how == "rule":
        sheet.conditional_formatting.add("B1:B9", FormulaRule(["TRUE"], fill=PatternFill(bgColor="000000")))
    elif how == "table":
        sheet.add_table(Table(displayName="Prices", ref="A1:B2"))
    elif how.endswith("run"):
        cell.value = CellRichText("Note ", TextBlock(InlineFont(color="FFFFFF" if how == "run" else "FF0000"), word))
    check(saved(workbook), "a.xlsx", word)


@pytest.mark.parametrize(("word", "fill"), [("Secret", ""), ("Public", "pattern: pattern solid, fore_colour blue")])
def test_an_xls_file(word, fill):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Prices")
    sheet.write(0, 0, "Plain")
    sheet.write(1, 2, word, xlwt.easyxf(f"font: colour white; {fill}"))
    check(saved(workbook), "a.xls", word)


def white_style(fill):
    shading = f"<t:table-cell-properties t:background-color='{fill}'/>"
    return f"<t:style t:name='a'>{shading}<t:text-properties t:color='#ffffff'/></t:style>"


@pytest.mark.parametrize(("word", "fill"), [("Secret", "transparent"), ("Public", "#000080")])
@pytest.mark.parametrize("around", ["{}", "<t:page>{}</t:page>"])
def test_an_opendocument_text_or_slide(word, fill, around):
    body = around.format(f"<t:p>Plain</t:p><t:p t:style-name='a'>{word}</t:p>")
    check(opendocument(body, white_style(fill)), "a.odt", word)


@pytest.mark.parametrize(("word", "fill"), [("Secret", "transparent"), ("Public", "#000080")])
def test_an_ods_file(word, fill):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'.format
    content = (
        f'<office:document-content {spaces} xmlns:t="urn:t"><office:automatic-styles>{white_style(fill)}'
        '</office:automatic-styles><office:body><office:spreadsheet><table:table table:name="Prices">'
        f"<table:table-row>{cell('', 'Plain')}{cell('table:style-name="a"', word)}</table:table-row>"
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    check(zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"}), "a.ods", word)


@pytest.mark.parametrize(
    "text", [r"{\cf1 Secret}", r"{\fs2 Secret}", r"{\highlight2 Secret}", r"\cbpat2\cf1 Public", r"\cf1\plain Public"]
)
def test_an_rtf_file(text):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue0;}"
    check(rf"{{\rtf1{colours}Plain {text}}}".encode(), "a.rtf", word_in(text))


@pytest.mark.parametrize("selector", ["input:not(:checked) ~ .other", "input:checked + * + p", ".other:not(.active)"])
def test_text_that_is_hidden_only_until_a_click_is_kept(selector):
    page = f"<style>{selector} {{display: none}}</style><input type=checkbox checked><input><p class=other>Shown"
    assert read(page, "a.html").text == "Shown"
