"""A case file as text: writing it with its digest, and reading it back."""

import hashlib
from typing import Any

from casekeep.casefile.format import FORMAT, VERSION, CaseFile
from core.errors import Invalid, Problem, TooLarge
from core.rules import jsontext
from core.rules.types import validate

MAX_BYTES = 100 * 1024 * 1024


def altered(what: str) -> Problem:
    return Problem(f"This file was altered after it was exported: {what}. Export the case again.", code="altered")


def malformed(what: str) -> Problem:
    return Problem(f"This is not a case file that can be read: {what}. Export the case again.", code="malformed")


def digest_of(document: dict[str, Any]) -> str:
    """Of values, not of spelling, so that a file can be indented or have its keys sorted."""
    covered = {name: value for name, value in document.items() if name != "digest"}
    return hashlib.sha256(jsontext.canonical(covered).encode()).hexdigest()


def write(file: CaseFile) -> str:
    # Pydantic would turn the recovery record's long numbers into strings.
    document = file.model_copy(update={"recovery": {}}).model_dump(mode="json")
    document["recovery"] = jsontext.loads(jsontext.dumps(file.recovery))
    return jsontext.dumps({**document, "digest": digest_of(document)}, indent=2) + "\n"


def read(data: bytes) -> CaseFile:
    if len(data) > MAX_BYTES:
        raise TooLarge(f"This file is over {MAX_BYTES // 2**20} MiB. Move so large a case with backup and restore.")
    try:
        # Bytes, since a shell may have saved it as UTF-16.
        document = jsontext.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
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
