"""Builds small documents for tests."""

import io
import zipfile

import PIL.Image

SCAN = object()


def saved(thing, *arguments, **options):
    file = io.BytesIO()
    thing.save(file, *arguments, **options)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def pdf(*pages, field=None, link=None, password=None, size=(200, 99)):
    """Each page is its text, in lines, or `SCAN`. An empty password locks the file only against editing."""
    import pypdf
    from pypdf.annotations import Link
    from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject, TextStringObject

    def table(**entries):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if type(v) is str else v for k, v in entries.items()}
        )

    writer = pypdf.PdfWriter()
    for text in pages:
        if text is SCAN:
            writer.append(io.BytesIO(saved(PIL.Image.new("RGB", (60, 80), "gray"), "PDF")))
            continue
        content = StreamObject()
        lines = text.split("\n")
        shown = " 0 -11 Td ".join(f"({line}) Tj" for line in lines)
        content.set_data(f"BT /F 9 Tf 9 {11 * len(lines) - 2} Td {shown} ET".encode())
        font = table(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        writer.add_blank_page(*size).update(
            table(Contents=writer._add_object(content), Resources=table(Font=table(F=font)))
        )
    if field:
        name, value = map(TextStringObject, field)
        widget = writer.add_annotation(0, table(Type="/Annot", Subtype="/Widget", FT="/Tx", T=name, V=value))
        writer.root_object.update(table(AcroForm=table(Fields=ArrayObject([widget.indirect_reference]))))
    if link:
        writer.add_annotation(0, Link(rect=(0, 0, 9, 9), url=link))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()
