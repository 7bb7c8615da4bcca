"""Converting between the number that a function takes and the amount that a reviewer approves."""

import re
import warnings
from decimal import Context, Decimal
from typing import Literal

from casekeep_client.session import logger

Scale = int | Literal["minor"]

# ISO 4217 gives every other currency two decimals.
_DECIMALS = {
    **dict.fromkeys("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF".split(), 0),  # noqa: SIM905
    **dict.fromkeys("ADP BYR ESP ITL LUF MGF MRO SLL STD TMM TRL ZMK ZWD".split(), 0),  # noqa: SIM905
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
    **dict.fromkeys(("CLF", "UYW"), 4),
}
_PLAIN = re.compile(r"[0-9]+(\.[0-9]+)?")
# The program's own context may keep fewer digits.
EXACT_CONTEXT = Context(prec=50)


def check_scale(scale: object) -> None:
    if scale != "minor" and (type(scale) is not int or scale < 1):
        raise ValueError("`scale` is 'minor', or a whole number above zero, such as 100 for cents.")


def units_in(currency: str, scale: Scale) -> int:
    """How many of the function's units make one of the currency."""
    minor = int(10 ** _DECIMALS.get(currency.upper(), 2))
    if scale == "minor":
        return minor
    if scale in (10, 100, 1000) and scale != minor:
        message = (
            f"scale={scale} contradicts {currency.upper()}, whose minor unit is 1/{minor}, so the reviewer may see "
            "another amount than is paid. If the function takes minor units, pass scale='minor'."
        )
        # Python shows a warning once, and a service's log needs each call.
        warnings.warn(message, stacklevel=2)
        logger.warning(message)
    return scale


def in_type_of(given: object, number: Decimal) -> object:
    """`number` in the type that the function was called with, as far as that can hold it."""
    if isinstance(given, str):
        if _PLAIN.fullmatch(given) and Decimal(given) == number:
            return given
        return f"{number if '.' in given else number.normalize(EXACT_CONTEXT):f}"
    if isinstance(given, Decimal):
        return given if given == number else number
    return int(number) if isinstance(given, int) and number == int(number) else float(number)


def mentions(plain: object, numbers: set[Decimal]) -> bool:
    """Whether one of these is anywhere in a JSON value, as a number or within text."""
    if isinstance(plain, dict | list):
        return any(mentions(part, numbers) for part in (plain.values() if isinstance(plain, dict) else plain))
    written = re.findall(r"(?<![\w.-])[0-9]+(?:\.[0-9]+)?(?!\w|[.-][0-9])", str(plain).replace(",", ""))
    return any(Decimal(each) in numbers for each in written)
