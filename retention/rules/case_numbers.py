"""A case's number, as people type it."""

import re

_NUMBER = re.compile(r"(case\s*#?|#)?\s*([0-9]{1,18})", re.IGNORECASE)


def case_number_in(text: str, *, bare: bool = True) -> int | None:
    """For "Case 52" or "#52", and with `bare` for "52" too."""
    found = _NUMBER.fullmatch(text.strip())
    return int(found[2]) if found and (bare or found[1]) else None
