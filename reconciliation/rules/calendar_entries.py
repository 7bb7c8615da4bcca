"""Converting an approved effect to an iCalendar entry, and back."""

import re
from datetime import UTC, date, datetime
from typing import Any

from icalendar import Calendar, Journal, Todo, vText

from cases.rules.effects import Effect
from reconciliation.rules.faults import Unsuited

NOTE, REMINDER = "VJOURNAL", "VTODO"
_ARGUMENTS = {NOTE: ("summary", "description"), REMINDER: ("summary", "description", "due")}
# A standard text property, which servers keep and escape as they do the summary.
_SUBJECT = "related-to"
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")


class _Text(vText):
    def to_ical(self) -> bytes:
        # The library writes a backslash before a capital N as a line break, which would spoil C:\Notes.
        return b"N".join(vText(part).to_ical() for part in self.split("N"))


def write(component: str, effect: Effect, *, uid: str, now: datetime) -> bytes:
    """The entry as a calendar file. Raises `Unsuited` rather than leave out an approved field."""
    arguments, known = effect.arguments, _ARGUMENTS[component]
    if not isinstance(arguments, dict) or not arguments.get("summary") or arguments.keys() - set(known):
        raise Unsuited(f"Give a summary, and no arguments but these: {', '.join(known)}.")
    if effect.amount is not None:
        raise Unsuited("A calendar entry has no amount. Leave it out.")
    entry = Journal() if component == NOTE else Todo()
    entry.add("uid", uid)
    entry.add("dtstamp", now.astimezone(UTC))
    if component == NOTE:
        # Calendar programs show a note on its day.
        entry.add("dtstart", now.astimezone(UTC))
    entry.add(_SUBJECT, _Text(effect.subject))
    for name, given in arguments.items():
        if given not in (None, ""):
            value = _parse_argument(name, given)
            entry.add(name, _Text(value) if isinstance(value, str) else value)
    calendar = Calendar()
    calendar.add("prodid", "-//Casekeep//EN")
    calendar.add("version", "2.0")
    calendar.add_component(entry)
    return bytes(calendar.to_ical())


def read(text: str, component: str, effect: Effect, *, uid: str) -> dict[str, Any] | None:
    """The fields as they are stored, or None for another UID. Raises ValueError if the text is no calendar."""
    # Given text of one line, the library would take it for the path of a file.
    entries = [each for each in Calendar.from_ical(text.encode()).walk(component) if each.get("uid") == uid]
    if not entries:
        return None
    entry, approved = entries[0], effect.arguments if isinstance(effect.arguments, dict) else {}
    arguments = {}
    for name in _ARGUMENTS[component]:
        stored = (entry.decoded(name) if name == "due" else str(entry[name])) if entry.get(name) else None
        if name in approved and _is_same_value(name, approved[name], stored):
            arguments[name] = approved[name]
        elif stored is not None:
            arguments[name] = stored.isoformat() if isinstance(stored, date) else str(stored)
    return {"arguments": arguments} | ({"subject": str(entry[_SUBJECT])} if _SUBJECT in entry else {})


def _is_same_value(name: str, approved: Any, stored: Any) -> bool:
    """Whether the stored value equals the approved one, ignoring time zones and line endings."""
    try:
        return bool(stored == (None if approved in (None, "") else _parse_argument(name, approved)))
    except Unsuited:
        return False


def _parse_argument(name: str, given: Any) -> str | date:
    if not isinstance(given, str) or _UNWRITABLE.search(given):
        raise Unsuited(f"Give {name} as text, with no control characters.")
    return _parse_due(given) if name == "due" else re.sub(r"\r\n?", "\n", given)


def _parse_due(text: str) -> date:
    try:
        if len(text) == len("2030-01-31"):
            return date.fromisoformat(text)
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.astimezone(UTC).replace(microsecond=0)
    except (ValueError, OverflowError):
        pass
    raise Unsuited("Give due as a date, or as a time with an offset, such as 2030-01-31T09:00:00Z.")
