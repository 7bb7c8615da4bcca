"""Reads CSV and TSV, with any common separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from core.tables import formulas
from core.tables.encodings import encoding_of
from core.tables.sheets import MAX_CELLS, Sheet, UnreadableTableError, filled_rows

_SEPARATORS = "\t;,|"
_SAMPLE = 60_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


def read_delimited(data: bytes, encoding: str | None = None) -> Sheet:
    encoding = encoding_of(io.BytesIO(data), encoding)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise UnreadableTableError(
            f"The file is not a table in {encoding}. Give its encoding, or save it as CSV UTF-8 or XLSX."
        ) from None
    text = _CODE_FENCE.sub("", text.removeprefix("\ufeff").removesuffix("\x1a"))
    if len(re.findall(r"[\x01-\x08\x0e-\x1a]", text[:_SAMPLE])) > len(text[:_SAMPLE]) / 50 or text.startswith("%PDF"):
        raise UnreadableTableError("This is not a table. Save it from a spreadsheet as CSV or XLSX.")
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(text[:_SAMPLE], candidate))
    if text.count(separator) + max(text.count("\n"), text.count("\r")) > MAX_CELLS:
        raise UnreadableTableError(f"The file has more than {MAX_CELLS:,} cells. Split it.")
    return Sheet("", filled_rows(map(formulas.restore, cells) for cells in _records(text, separator)), encoding)


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows it splits to the same width, and that width."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _records(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            # A stray quote is harmless within a line. Across lines, it swallows the rows that follow.
            if reader.line_num > start + 1:
                next(
                    csv.reader(lines[start : reader.line_num], delimiter=separator, skipinitialspace=True, strict=True)
                )
            start = reader.line_num
            yield cells
    except csv.Error:
        raise UnreadableTableError(
            f"A cell on line {start + 1} has a quotation mark that is not closed, or is too long. Correct that cell."
        ) from None
