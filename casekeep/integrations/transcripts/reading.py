"""Turns a file's bytes into JSON values, whatever its layout."""

import io
import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import IO, Any

from casekeep.integrations.transcripts.document import Document
from casekeep.integrations.transcripts.pieces import (
    CUT_SHORT,
    DECODER,
    MAX_DEPTH,
    MAX_VALUE_LENGTH,
    WINDOW_LENGTH,
    Path,
    Piece,
    Position,
    Problem,
    UnreadableFileError,
    skip_gap,
)


def read_pieces(
    file: IO[bytes], *, encoding: str, is_message: Callable[[Any], bool], is_record: Callable[[Path], bool]
) -> Iterator[Piece | Problem]:
    """Yield the file's values, or their parts. A list of messages is never split, nor is a record."""
    start = file.read(4)
    file.seek(0)
    if start.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
        raise UnreadableFileError("The file is compressed. Unpack it and import the JSON inside.")
    # A damaged byte spoils one character and not the file. The run that holds it gets a warning.
    text = io.TextIOWrapper(file, encoding=encoding, errors="replace")
    try:
        one_per_line = _is_json_lines(text.read(WINDOW_LENGTH))
        text.seek(0)
        yield from _lines(text) if one_per_line else Document(text, is_message, is_record).pieces()
    except UnicodeError:
        raise UnreadableFileError(f"The file cannot be read as {encoding}. Give another encoding, or none.") from None
    finally:
        if not file.closed:
            text.detach()


def _is_json_lines(sample: str) -> bool:
    """Whether an early line is a whole value, and not the last member of a list laid out so."""
    lines = [line for line in sample.split("\n", 50)[:50] if line.strip()]
    for line, following in pairwise(lines):
        if line.startswith(("{", "[")) and not following.lstrip().startswith(("]", "}", ",")):
            try:
                DECODER.decode(line)
            except (ValueError, RecursionError):
                continue
            return True
    return False


def _lines(text: IO[str]) -> Iterator[Piece | Problem]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_VALUE_LENGTH), ""), start=1):
        position = Position(number)
        if len(line) == MAX_VALUE_LENGTH and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = text.readline(WINDOW_LENGTH)
            yield Problem(position, f"The line is over {MAX_VALUE_LENGTH >> 20} MiB long.")
            continue
        at = 0
        while (at := skip_gap(line, at)) < len(line):
            try:
                value, at = DECODER.raw_decode(line, at)
            except RecursionError:
                yield Problem(position, f"The JSON is nested more than {MAX_DEPTH} levels deep.")
                break
            except ValueError as error:
                yield Problem(position, _explain(error, line))
                break
            yield Piece(position, value)


def _explain(error: ValueError, line: str) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "This is not valid JSON: a number is too long."
    if error.pos >= len(line.rstrip()) or error.msg.startswith("Unterminated"):
        return CUT_SHORT
    return f"This is not valid JSON at column {error.colno}: {error.msg.lower()}."
