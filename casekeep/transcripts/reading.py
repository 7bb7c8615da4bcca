"""Turns a file's bytes into JSON values, whatever its encoding and layout."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import IO, Any

from casekeep.transcripts.document import Document
from casekeep.transcripts.pieces import (
    CUT_SHORT,
    DECODER,
    DEEPEST,
    LONGEST_VALUE,
    WINDOW,
    Piece,
    Position,
    Problem,
    UnreadableFileError,
    after_gap,
)


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("casekeep.windows", _as_windows_text)


def read_pieces(file: IO[bytes], *, is_message: Callable[[Any], bool]) -> Iterator[Piece | Problem]:
    """Yield the file's values, or their parts. A list of messages is never split."""
    start = file.read(4)
    file.seek(0)
    if start.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
        raise UnreadableFileError("The file is compressed. Unpack it and import the JSON inside.")
    encoding = json.detect_encoding(start)
    errors = "casekeep.windows" if encoding.startswith("utf-8") else "replace"
    text = io.TextIOWrapper(file, encoding=encoding, errors=errors)
    try:
        one_per_line = _holds_lines(text.read(WINDOW))
        text.seek(0)
        yield from _lines(text) if one_per_line else Document(text, is_message).pieces()
    finally:
        if not file.closed:
            text.detach()


def _holds_lines(sample: str) -> bool:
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
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_VALUE), ""), start=1):
        position = Position(number)
        if len(line) == LONGEST_VALUE and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = text.readline(WINDOW)
            yield Problem(position, f"The line is over {LONGEST_VALUE >> 20} MiB long.")
            continue
        at = 0
        while (at := after_gap(line, at)) < len(line):
            try:
                value, at = DECODER.raw_decode(line, at)
            except RecursionError:
                yield Problem(position, f"The JSON is nested more than {DEEPEST} levels deep.")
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
