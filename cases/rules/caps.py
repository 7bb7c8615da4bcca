"""Caps: how much may go through in a rolling window. Dispatch and simulation both judge an effect with `overrun`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from cases.rules import money
from cases.rules.policy import Cap
from cases.rules.vocabulary import Kind
from core.rules.names import normal_form

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


@dataclass(frozen=True, slots=True)
class Usage:
    """How much of a cap is used: an amount in the cap's currency, and a number of effects."""

    amount: Decimal = Decimal(0)
    count: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.amount + other.amount, self.count + other.count)

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(self.amount - other.amount, self.count - other.count)


@dataclass(frozen=True, slots=True)
class Overrun:
    """A cap that an effect is over."""

    cap: Cap
    because: str

    @property
    def blocks(self) -> bool:
        """Whether it stops the effect. Otherwise an approval lets it through."""
        return self.cap.then == "block"


def covering(caps: Iterable[Cap], action: str, kind: str) -> list[Cap]:
    """The caps that an action counts towards. A read counts towards none."""
    return [cap for cap in caps if cap.covers(action)] if kind == Kind.WRITE else []


def keys_for(cap: Cap, *, subject: str, data_subjects: Iterable[object], agent: object, case: object) -> list[str]:
    """What an effect counts against under this cap. `agent` is whoever proposed it."""
    if cap.per == "data_subject":
        return list(dict.fromkeys(map(str, data_subjects)))
    if cap.per == "subject":
        return [normal_form(subject)]
    return [{"agent": str(agent), "case": str(case), "workflow": ""}[cap.per]]


def currency_of(cap: Cap) -> str:
    return cap.amount.currency if cap.amount else ""


def usage_of(currency: str, *sums: tuple[Decimal | None, str]) -> Usage:
    """What one effect uses of a cap in this currency. Give its real amount, then the approved one.

    One that turned out to be in another currency keeps its approved amount, so that it frees nothing.
    """
    return Usage(next((amount for amount, given in sums if amount is not None and given == currency), Decimal(0)), 1)


def overrun(cap: Cap, used: Sequence[Usage], amount: Decimal | None, currency: str) -> Overrun | None:
    """Whether an effect is over the cap, given the usage in the window under each of its `keys_for`."""
    if not used:
        why = "the case names no data subject"
    elif cap.amount and amount is None:
        why = "this has no amount"
    elif cap.amount and currency != cap.amount.currency:
        why = f"this is in {currency}"
    elif cap.amount and (total := max(each.amount for each in used) + (amount or 0)) > cap.amount.amount:
        why = f"this would make {money.format_money(total, currency)}"
    elif cap.count is not None and (count := max(each.count for each in used) + 1) > cap.count:
        why = f"this would make {count:,}"
    else:
        return None
    return Overrun(cap, f"The cap is {describe(cap)}, and {why}.")


def describe(cap: Cap) -> str:
    """A cap in words, such as `100.00 EUR for each data subject in 1 day`."""
    limits = [money.format_money(cap.amount.amount, cap.amount.currency)] if cap.amount else []
    if cap.count is not None:
        limits.append(f"{cap.count:,} {'effect' if cap.count == 1 else 'effects'}")
    actions = f" of {', '.join(cap.actions)}" if cap.actions else ""
    scope = "the workflow" if cap.per == "workflow" else f"each {cap.per.replace('_', ' ')}"
    return f"{' and '.join(limits)}{actions} for {scope} in {_window(cap)}"


def _window(cap: Cap) -> str:
    seconds = int(cap.window.total_seconds())
    unit, length = next(each for each in _UNITS if seconds % each[1] == 0)
    return f"{seconds // length:,} {unit}{'' if seconds == length else 's'}"
