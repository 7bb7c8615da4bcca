"""XLSX. A small file can describe a huge grid, so each is measured before it is loaded."""

import io
import re
import zipfile
import zlib
from collections import Counter
from datetime import date, time
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from core.tables.sheets import MAX_CELLS, Sheet, UnreadableTableError, filled_rows

MAX_UNPACKED_BYTES = 50 << 20
# A cell, its value, and the two that hold its text.
_MAX_ELEMENTS = 4 * MAX_CELLS
_TOO_LARGE = "The workbook is too large once unpacked. Copy just the table to a new workbook, or save it as CSV."
_DAMAGED = "This is not an XLSX workbook, or it is damaged. Save it again as XLSX or CSV."


def read_workbook(data: bytes) -> list[Sheet]:
    """Read the workbook's visible sheets."""
    try:
        _check_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            _sheet(workbook.get_sheet_by_name(about.name))
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError):
        raise UnreadableTableError(_DAMAGED) from None
    except (ValueError, LookupError, RuntimeError, EOFError, OSError):
        raise UnreadableTableError(_DAMAGED) from None


def _sheet(sheet: CalamineSheet) -> Sheet:
    grid = [[_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell merged downwards speaks for each of its rows.
    room = MAX_UNPACKED_BYTES
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = grid[top][left]
                room -= len(row[left])
            if (room := room - MAX_UNPACKED_BYTES // MAX_CELLS) < 0:
                raise UnreadableTableError(_TOO_LARGE)
    return Sheet(sheet.name, filled_rows(grid))


def _text(value: object) -> str:
    if isinstance(value, float):
        # Spreadsheets show 15 digits, which hides binary rounding.
        return f"{value:.15g}"
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise UnreadableTableError(_DAMAGED)
        if len(parts) > 2000 or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise UnreadableTableError(_TOO_LARGE)
        counter = _SizeCounter()
        for part in parts:
            # Reading stops at the stated size, and then fails the checksum of a part that understates it.
            with archive.open(part) as opened:
                content = opened.read(part.file_size + 1)
            if re.search(rb"<([^\s<>:]++:)?(sheetData|sst)\b", content):
                counter.add(content)
        if counter.shared_text() > MAX_UNPACKED_BYTES:
            raise UnreadableTableError(_TOO_LARGE)


class _SizeCounter:
    """Counts the cells from A1 to each sheet's last value, and the text that their shared strings expand to."""

    def __init__(self) -> None:
        self.elements = self.cells = self.row = self.column = self.height = self.width = 0
        self.lengths: list[int] = []
        self.uses: Counter[int] = Counter()
        self.tag, self.shared, self.in_strings = "", False, False

    def add(self, part: bytes) -> None:
        self.elements += part.count(b"<") - part.count(b"</")
        if self.elements > _MAX_ELEMENTS:
            raise UnreadableTableError(_TOO_LARGE)
        self.row = self.column = self.height = self.width = 0
        self.in_strings = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._element, self._characters
        parser.StartDoctypeDeclHandler = self._refuse
        parser.Parse(part, True)
        self.cells += self.height * self.width

    def shared_text(self) -> int:
        return sum(length * self.uses[index] for index, length in enumerate(self.lengths))

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        self.tag = name.rpartition(":")[2]
        if self.tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif self.tag == "c":
            self.column, self.shared = self.column + 1, attributes.get("t") == "s"
            if place := re.fullmatch(r"([A-Za-z]+)(\d+)", attributes.get("r", "")):
                self.column, self.row = _column_number(place[1]), int(place[2])
        elif self.tag == "sst" and int(attributes.get("uniqueCount") or 0) > _MAX_ELEMENTS:
            # Room for that many is reserved before any is read.
            raise UnreadableTableError(_TOO_LARGE)
        elif self.tag == "si":
            self.in_strings = True
            self.lengths.append(0)
        elif self.tag in {"v", "is"}:
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)
            if self.cells + self.height * self.width > MAX_CELLS:
                raise UnreadableTableError(_TOO_LARGE)

    def _characters(self, text: str) -> None:
        if self.in_strings:
            self.lengths[-1] += len(text)
        elif self.tag == "v" and self.shared:
            # What is not a number is read as the first text.
            self.uses[int(text) if text.strip().isdecimal() else 0] += 1

    def _refuse(self, *_: object) -> None:
        raise UnreadableTableError(_DAMAGED)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8])))
