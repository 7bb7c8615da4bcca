"""How much content may be in memory at once. A case is read whole, so what it reads together has limits."""

from typing import Any

from core.rules import jsontext

# A record up to this many bytes is small: it is always kept whole, and counts towards no limit of its case.
SMALL = 8 * 1024
# The weight of a case's large records in each of these groups.
CASE_LIMIT = 4 * 1024 * 1024
WORK_KINDS = ("proposal", "result", "finding", "conflict")
EVIDENCE_KINDS = ("receipt", "verification", "observation")
# The weight of all that one read serves. Either group fits, with the small records beside it.
READ_LIMIT = 8 * 1024 * 1024

VALUE_WEIGHT = 24
SHORTENED = "… [shortened: this case holds as much evidence as it can]"
KEPT_CHARACTERS, KEPT_FIELDS = 200, 20


def weight(body: bytes) -> int:
    """Its bytes, and more for each value in it: parsed, a short value takes far more room than its text."""
    # One emoji makes Python take four bytes for every character of its text.
    width = 4 if b"\xf0" in body else 1
    return width * len(body) + VALUE_WEIGHT * (body.count(b",") + body.count(b"{") + body.count(b"["))


def shortened(evidence: dict[str, Any]) -> dict[str, Any]:
    """Each field's beginning. An object keeps its short values, which hold its identifier, status and amount."""
    return {
        name: value if len(jsontext.dumps(value)) <= 5 * KEPT_CHARACTERS else _beginning(value)
        for name, value in evidence.items()
    }


def _beginning(value: Any) -> Any:
    if not isinstance(value, dict):
        return (value if isinstance(value, str) else jsontext.dumps(value))[:KEPT_CHARACTERS] + SHORTENED
    short = [field for field in value.items() if len(jsontext.dumps(field)) <= KEPT_CHARACTERS]
    return {**dict(short[:KEPT_FIELDS]), "…": SHORTENED}
