"""Files for spreadsheets, in which text stays text and never runs as a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice

from core.tables import formulas

Value = str | int | float | Decimal | None

ROWS_PER_PIECE = 500
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def write_csv(headings: Sequence[str], rows: Iterable[Sequence[Value]]) -> bytes:
    return b"".join(stream_csv(headings, rows))


def stream_csv(headings: Sequence[str], rows: Iterable[Sequence[Value]]) -> Iterator[bytes]:
    # Without the byte-order mark, Excel assumes the local code page.
    yield codecs.BOM_UTF8
    lines = chain([headings], rows)
    while piece := list(islice(lines, ROWS_PER_PIECE)):
        text = io.StringIO()
        # All text is quoted, so that a spreadsheet which splits on another separator finds no formula after one.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        for row in piece:
            writer.writerow([formulas.defuse(value) if isinstance(value, str) else value for value in row])
        yield text.getvalue().encode()


def write_xlsx(headings: Sequence[str], rows: Iterable[Sequence[Value]], *, title: str) -> bytes:
    # Slow to import, and few processes ever write a workbook.
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title, sheet.freeze_panes = title, "A2"
    for number, row in enumerate((headings, *rows), start=1):
        for column, value in enumerate(row, start=1):
            cell = sheet.cell(
                number, column, ILLEGAL_CHARACTERS_RE.sub(" ", value) if isinstance(value, str) else value
            )
            if isinstance(value, str):
                # The prefix keeps it text even after someone edits the cell.
                cell.data_type, cell.quotePrefix = "s", formulas.defuse(value) != value
            size = sheet.column_dimensions[get_column_letter(column)]
            size.width = min(max(size.width, len(str(value)) + 2), 60)
    for heading in sheet[1]:
        heading.font = Font(bold=True)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()
