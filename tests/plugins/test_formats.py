"""The readers are called in this process, to be quick. test_attachments.py goes through the child."""

import io
import subprocess
import sys
from datetime import date
from email.message import EmailMessage

import pytest

from sixgate.gateway import Unreadable
from sixgate.plugins.documents.document import Source
from sixgate.plugins.documents.formats import read_any, read_if_simple
from tests.documents import SCAN, pdf, saved, zipped

TABLE = "| Plan | Price |\n| --- | --- |\n| Pro | 12 |"
LINK = "[terms](https://shop.test/terms)"
EXPECTED = f"# Refunds\n\nSee {LINK}.\n\n{TABLE}"
HTML = """<h1>Refunds</h1><p>See <a href="https://shop.test/terms">terms</a>.</p>
<table><tr><td>Plan</td><td>Price</td></tr><tr><td>Pro</td><td>12</td></tr></table>"""


def read(data, name="", **options):
    source = Source(data.encode() if isinstance(data, str) else data, name, 100_000, **options)
    return read_if_simple(source) or read_any(source)


def rows(row, cell):
    return "".join(row.format("".join(map(cell.format, each))) for each in [("Plan", "Price"), ("Pro", "12")])


def test_a_saved_page_is_its_article():
    page = f"<style>{'p{color:red}' * 9000}</style><nav>Menu</nav><table><tr><td>{HTML}</table><footer>Legal</footer>"
    assert read(page, "Page.HTM").text == EXPECTED


def test_a_word_file_keeps_headings_links_tables_and_footers():
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    run = "<w:r><w:t>{}</w:t></w:r>".format
    body = f"""<w:document {space} xmlns:r="{relations}"><w:body>
        <w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>{run("Refunds")}</w:p>
        <w:p>{run("See ")}<w:hyperlink r:id="a">{run("terms")}</w:hyperlink>{run(".")}</w:p>
        <w:tbl>{rows("<w:tr>{}</w:tr>", f"<w:tc><w:p>{run('{}')}</w:p></w:tc>")}</w:tbl></w:body></w:document>"""
    links = f"""<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
        <Relationship Id="a" Type="{relations}/hyperlink" Target="https://shop.test/terms"/></Relationships>"""
    footer = f"<w:ftr {space}><w:p>{run('Draft')}</w:p></w:ftr>"
    file = zipped({"word/document.xml": body, "word/_rels/document.xml.rels": links, "word/footer1.xml": footer})
    assert read(file).text == f"{EXPECTED}\n\nPage footer: Draft"


def test_a_workbook_gives_values_as_they_are_shown():
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet("Prices")
        sheet.write_row("B3", ["Count", "Sum", "Day", "More"])
        sheet.write_row("B4", [12, 0.1 + 0.2, date(2026, 2, 1)])
        sheet.write_url("E4", "https://shop.test/terms", string="terms")
    lines = read(file.getvalue()).text.split("\n")
    assert (lines[0], lines[-1]) == ("# Prices", f"| 12 | 0.3 | 2026-02-01 | {LINK} |")


def test_slides_are_pages_with_their_tables_and_notes():
    from pptx import Presentation

    deck = Presentation()
    for title in ("Refunds", "Prices"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    cells = slide.shapes.add_table(2, 2, 0, 0, 99, 99).table.iter_cells()
    for cell, text in zip(cells, ["Plan", "Price", "Pro", "12"], strict=True):
        cell.text = text
    slide.notes_slide.notes_text_frame.text = "Smile"
    document = read(saved(deck))
    assert document.text == f"# Slide 1: Refunds\n\n# Slide 2: Prices\n\n{TABLE}\n\nNotes: Smile"
    assert document.page_at(document.text.index("Pro")) == 2


def test_opendocument_text_leaves_out_what_was_deleted():
    table = rows("<t:table-row>{}</t:table-row>", "<t:table-cell><t:p>{}</t:p></t:table-cell>")
    content = f"""<t:document-content xmlns:t="urn:t"><t:body><t:text><t:tracked-changes><t:p>Old</t:p>
        </t:tracked-changes><t:h t:outline-level="1">Refunds</t:h>
        <t:p>See<t:s/><t:a t:href="https://shop.test/terms">terms</t:a>.</t:p><t:table>{table}</t:table>
        </t:text></t:body></t:document-content>"""
    assert (
        read(zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})).text == EXPECTED
    )


def test_a_book_is_read_in_the_order_of_its_spine():
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": """<package><manifest><item id="z" href="end.xhtml"/><item id="a" href="a%20b.xhtml"/></manifest>
            <spine><itemref idref="a"/><itemref idref="z"/></spine></package>""",
        "b/end.xhtml": "<p>The end</p>",
        "b/a b.xhtml": f"<html><head><title/></head><body>{HTML}</body></html>",
    }
    assert read(zipped(book)).text == f"{EXPECTED}\n\nThe end"


def test_an_email_names_the_files_that_were_not_read():
    message = EmailMessage()
    message["Subject"] = "Grüße"
    message["From"] = "ann@shop.test"
    message.set_content(HTML, subtype="html", cte="base64")
    message.add_attachment(b"1", "application", "pdf", filename="bill.pdf")
    document = read(bytes(message), "a.eml")
    assert document.text == f"# Grüße\n\nFrom: ann@shop.test\n\n{EXPECTED}"
    assert document.remarks == ("the files attached to it were not read (bill.pdf)",)


def test_asciidoc_becomes_markdown():
    text = "= Refunds\n:site: https://shop.test\n\n// why\nSee {site}/terms[terms].\n\n"
    assert read(text + '[cols="1,1"]\n|===\n|Plan\n|Price\n\n|Pro\n|12\n|===\n', "a.adoc").text == EXPECTED


def test_mdx_loses_its_components_but_not_its_code():
    code = "```js\nimport a from 'a'\n<App />\n```"
    text = f"import {{\n  Tab\n}} from 'x'\n\n# Use\n\n<Tab\n  title='Linux'>Run `<App>`.</Tab>{{/* why */}}\n\n{code}"
    assert read(text, "a.mdx").text == f"# Use\n\nLinux Run `<App>`.\n\n{code}"


@pytest.mark.parametrize(
    "text",
    ["Plan,Price\nPro,12", "Plan;Price;\r\n;;\r\nPro;12;\r\n", "sep=;\nPlan;Price\nPro;12", '"Plan"\tPrice\rPro\t12'],
)
def test_csv_is_the_same_table_however_it_was_saved(text):
    assert read(text, "a.csv").text == read(text.encode("utf-16"), "a.csv").text == TABLE


def test_a_stray_quote_in_csv_loses_no_rows():
    text = 'Plan,Price\n"Pro,12\nMax,20\n'
    assert read(text, "a.csv").text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Café: 5 €", "cp1252"),
        ("The price is £5", "cp1252"),
        ("José Muñoz, São Paulo, crème brûlée", "cp1252"),
        ("退款需要十四天。", "gbk"),
        ("返金には十四日かかります。", "shift_jis"),
        ("Возврат занимает 14 дней", "cp1251"),
        ("Refunds take 14 days", "utf-16-le"),
        ("Grüße", "utf-16"),
        ("Grüße", "utf-8-sig"),
    ],
)
def test_text_is_read_as_windows_saves_it(text, encoding):
    assert read(f"{text}\r\nOK\r".encode(encoding), "a.txt").text == f"{text}\nOK\n"


def test_a_pdf_gives_its_filled_fields_and_its_links():
    file = pdf("Claim", field=("Name", "Zoë"), link="https://shop.test/terms")
    assert read(file).text == "Claim\nName: Zoë\n<https://shop.test/terms>"


def test_a_pdf_that_is_locked_only_against_editing_is_read():
    assert read(pdf("Refunds", password="")).text == "Refunds"


def test_each_scanned_page_is_given_or_named():
    document = read(pdf("One", SCAN, SCAN, SCAN, "Five", "", SCAN), scans=1)
    assert [scan.page for scan in document.scans] == [2]
    assert document.remarks == ("pages 3-4, 7 are scanned and were not read",)
    assert document.page_at(document.text.index("Five")) == 5


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pdf("Secret", password="x"), "the PDF needs a password"),
        (lambda: pdf(SCAN), "only scanned pages"),
        (lambda: b"%PDF-1.7 cut", "damaged"),
        (lambda: zipped({"word/document.xml": "<"}), "damaged"),
        (lambda: zipped({"a.txt": "a"}), "archive"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "old Office format"),
        (lambda: bytes(range(256)), "neither text"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_reason(make, reason):
    with pytest.raises(Unreadable, match=reason):
        read(make())


def test_the_daemon_loads_no_parser():
    code = "import sys, sixgate.plugins.attachments; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"PIL", "bs4", "chardet", "mammoth", "pptx", "pypdfium2", "python_calamine"} & set(loaded)


@pytest.mark.parametrize(("encoding", "is_told"), [("cp1252", True), ("utf-8", False), ("utf-16", False)])
def test_a_guess_at_a_short_files_code_page_is_remarked_on(encoding, is_told):
    assert bool(read("Name;Town\nZoë;Köln".encode(encoding), "a.csv").remarks) == is_told
