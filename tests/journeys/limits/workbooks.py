"""Small workbooks that describe huge ones."""

import io
import zipfile

import openpyxl

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
CELL = b'<row r="1"><c r="A1" t="s"><v>0</v></c></row>'


def workbook(rows=CELL, *, after=b"", strings=b"<sst><si><t>a</t></si></sst>", prefix=b""):
    openpyxl.Workbook().save(plain := io.BytesIO())
    sheet = b"<worksheet><%bsheetData>%b</%bsheetData>%b</worksheet>" % (prefix, rows, prefix, after)
    with (
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(made := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as new,
    ):
        for name, part in (
            {name: old.read(name) for name in old.namelist()} | {SHEET: sheet, STRINGS: strings}
        ).items():
            new.writestr(name, part)
    return made.getvalue()


def bombs():
    """Each, with a part of the message that refuses it."""
    corner = CELL + b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    uses = b'<row><c t="s"><v>%b</v></c></row>'
    long_text = b"<sst><si><t>%b</t></si></sst>" % (b"a" * 1_000_000)
    tall = b"<row><c><v>1</v></c></row>" * 20_000
    merged = b"<mergeCells>%b</mergeCells>" % (b'<mergeCell ref="A1:A20000"/>' * 20_000)
    large = "too large once unpacked"
    return {
        "inflating": (workbook(b" " * (80 << 20)), large),
        "a far corner": (workbook(corner), large),
        "a far corner, under a prefix": (workbook(corner, prefix=b"a-b:"), large),
        "one text, used often": (workbook(uses % b"0" * 5000, strings=long_text), large),
        "one text, by another spelling": (workbook(uses % b"00" * 5000, strings=long_text), large),
        "empty cells": (workbook(b"<row>%b</row>" % (b"<c/>" * 12_000_000)), large),
        "merged over and over": (workbook(tall, after=merged), large),
        "a false count of texts": (workbook(strings=b'<sst uniqueCount="4000000000"><si><t>a</t></si></sst>'), large),
    }
