"""A case file as text: writing it with its digest, and reading it back."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from typing import Any

from casekeep.integrations.casefile.format import FORMAT, VERSION, CaseFile, FiledRecord
from core.errors import Invalid, Problem, TooLarge
from core.rules import jsontext
from core.rules.types import validate
from core.tables.encodings import encoding_of

MAX_BYTES = 100 * 1024 * 1024
_LONG_LISTS = ("checkpoints", "events", "records")
_FOUR_BYTES = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")


def altered(what: str) -> Problem:
    return Problem(f"This file was altered after it was exported: {what}. Export the case again.", code="altered")


def malformed(what: str) -> Problem:
    return Problem(f"This is not a case file that can be read: {what}. Export the case again.", code="malformed")


def digest_of(document: dict[str, Any]) -> str:
    """SHA-256 of the canonical form, so that indenting a file or sorting its keys does not change it."""
    covered = {name: value for name, value in document.items() if name != "digest"}
    digest = hashlib.sha256(b"{")
    _feed(digest, chain(_members(covered), "}"))
    return digest.hexdigest()


def write(file: CaseFile, records: Iterable[FiledRecord]) -> Iterator[str]:
    """Yield the file's text, holding one record at a time. `records` replaces `file.records`."""
    document = file.model_dump(mode="json", exclude={"recovery", "records", "digest"})
    # Pydantic would turn the recovery record's long numbers into strings.
    document["recovery"] = file.recovery
    for number, (name, value) in enumerate(document.items()):
        yield f"{',' if number else '{'}\n  {jsontext.dumps(name)}: "
        if value and isinstance(value, list):
            yield from (f"{',' if n else '['}\n    {_indented(entry, '    ')}" for n, entry in enumerate(value))
            yield "\n  ]"
        else:
            yield _indented(value, "  ")

    # The canonical form has its names in order, so the records go between these two parts.
    digest = hashlib.sha256(b"{")
    _feed(digest, _members({name: value for name, value in document.items() if name < "records"}))
    digest.update(b',"records":[')
    yield ',\n  "records": ['
    for number, record in enumerate(records):
        entry, comma = record.model_dump(mode="json"), "," if number else ""
        _feed(digest, [comma, jsontext.canonical(entry)])
        yield f"{comma}\n    {_indented(entry, '    ')}"
    _feed(digest, chain(["],"], _members({name: value for name, value in document.items() if name > "records"}), "}"))
    yield f'\n  ],\n  "digest": "{digest.hexdigest()}"\n}}\n'


def read(data: bytes) -> CaseFile:
    if len(data) > MAX_BYTES:
        raise TooLarge(f"This file is over {MAX_BYTES // 2**20} MiB. Move so large a case with backup and restore.")
    try:
        # Each form is let go once the next is made, since a large file's would not fit side by side.
        text = _text(data)
        del data
        document = jsontext.loads(text)
        del text
        digest = digest_of(document) if isinstance(document, dict) else None
    except (ValueError, ArithmeticError, RecursionError):
        raise malformed("it is not JSON, or it is cut short") from None
    if digest is None or document.get("format") != FORMAT:
        raise malformed(f'its "format" is not "{FORMAT}"')
    if isinstance(version := document.get("version"), int) and version > VERSION:
        detail = f"This file has a newer format than this Casekeep reads (up to version {VERSION}). Upgrade Casekeep."
        raise Problem(detail, code="newer_format")
    if document.get("digest") != digest:
        raise altered("it does not match its digest")
    drained = {name: _drain(document[name]) for name in _LONG_LISTS if isinstance(document.get(name), list)}
    try:
        return validate(CaseFile, document | drained)
    except Invalid as invalid:
        field, messages = next(iter(invalid.errors.items()))
        raise malformed(f"{field!r}: {messages[0].rstrip('.')}") from None


def _drain(entries: list[Any]) -> Iterator[Any]:
    """Let go of each entry once it has been validated."""
    entries.reverse()
    while entries:
        yield entries.pop()


def _text(data: bytes) -> str:
    encoding = encoding_of(BytesIO(data))
    if encoding.lower().startswith("utf-8"):
        # The widest characters become JSON's escapes, or a single one would make every other take four bytes too.
        data = _FOUR_BYTES.sub(lambda wide: json.dumps(wide[0].decode())[1:-1].encode(), data)
    return data.decode(encoding)


def _feed(digest: "hashlib._Hash", pieces: Iterable[str]) -> None:
    for piece in pieces:
        digest.update(piece.encode())


def _members(document: dict[str, Any]) -> Iterator[str]:
    """`jsontext.canonical` without its braces, with each entry of a list as a piece of its own."""
    for number, name in enumerate(sorted(document)):
        yield f"{',' if number else ''}{jsontext.dumps(name)}:"
        if (value := document[name]) and isinstance(value, list):
            yield from (f"{',' if n else '['}{jsontext.canonical(entry)}" for n, entry in enumerate(value))
            yield "]"
        else:
            yield jsontext.canonical(value)


def _indented(value: Any, margin: str) -> str:
    return jsontext.dumps(value, indent=2).replace("\n", f"\n{margin}")
