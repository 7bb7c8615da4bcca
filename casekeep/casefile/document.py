"""A case file as text: writing it with its digest, and reading it back."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from casekeep.casefile.format import FORMAT, VERSION, CaseFile
from core.errors import Invalid, Problem, TooLarge
from core.rules import jsontext
from core.rules.types import validate

MAX_BYTES = 100 * 1024 * 1024
_FOUR_BYTES = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")


def altered(what: str) -> Problem:
    return Problem(f"This file was altered after it was exported: {what}. Export the case again.", code="altered")


def malformed(what: str) -> Problem:
    return Problem(f"This is not a case file that can be read: {what}. Export the case again.", code="malformed")


def digest_of(document: dict[str, Any]) -> str:
    """Of values, not of spelling, so that a file can be indented or have its keys sorted."""
    covered = {name: value for name, value in document.items() if name != "digest"}
    digest = hashlib.sha256()
    for piece in _canonical(covered):
        digest.update(piece.encode())
    return digest.hexdigest()


def write(file: CaseFile) -> Iterator[str]:
    """In pieces, since one wide character would make the whole text take four bytes for each."""
    # Pydantic would turn the recovery record's long numbers into strings.
    document = file.model_copy(update={"recovery": {}}).model_dump(mode="json")
    document["recovery"] = jsontext.loads(jsontext.dumps(file.recovery))
    for number, (name, value) in enumerate({**document, "digest": digest_of(document)}.items()):
        yield f"{',' if number else '{'}\n  {jsontext.dumps(name)}: "
        if value and isinstance(value, list):
            yield from (f"{',' if n else '['}\n    {_indented(entry, '    ')}" for n, entry in enumerate(value))
            yield "\n  ]"
        else:
            yield _indented(value, "  ")
    yield "\n}\n"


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
    try:
        return validate(CaseFile, document)
    except Invalid as invalid:
        field, messages = next(iter(invalid.errors.items()))
        raise malformed(f"{field!r}: {messages[0].rstrip('.')}") from None


def _text(data: bytes) -> str:
    # A shell may have saved it so.
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16")
    # The widest characters become JSON's escapes, or a single one would make every other take four bytes too.
    return _FOUR_BYTES.sub(lambda wide: json.dumps(wide[0].decode())[1:-1].encode(), data).decode("utf-8-sig")


def _canonical(document: dict[str, Any]) -> Iterator[str]:
    """`jsontext.canonical`, with each entry of a list as a piece of its own."""
    yield "{"
    for number, name in enumerate(sorted(document)):
        yield f"{',' if number else ''}{jsontext.dumps(name)}:"
        if (value := document[name]) and isinstance(value, list):
            yield from (f"{',' if n else '['}{jsontext.canonical(entry)}" for n, entry in enumerate(value))
            yield "]"
        else:
            yield jsontext.canonical(value)
    yield "}"


def _indented(value: Any, margin: str) -> str:
    return jsontext.dumps(value, indent=2).replace("\n", f"\n{margin}")
