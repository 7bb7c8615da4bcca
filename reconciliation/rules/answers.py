"""Reading the status and errors in a destination's answer, where no setting says how to read it.

These rules only ever withhold a result. A status that they do not know never counts as success.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from cases.rules.effects import Effect


class Status(Enum):
    """From the worst to the best."""

    FAILED = auto()
    UNKNOWN = auto()
    PENDING = auto()
    DONE = auto()
    UNSTATED = auto()


_DONE = re.compile(
    r"succe(ss|ssful|eded)|completed?|done|ok|true|2\d\d|paid|refunded|settled|processed|posted|booked|confirmed"
    r"|captured|executed|applied|issued|sent|delivered|finished|fulfilled|credited|found"
)
# Where no money moves, such as for a ticket, it is enough that the record is there.
_EXISTS = re.compile(r"created|new|open|active|published|closed|resolved")
_PENDING = re.compile(r"pending|processing|queued|in_progress|submitted|initiated|scheduled|requires_action")
_FAILED = re.compile(
    r"(^|_)(fail|error|declin|reject|refus|cancel|void|revers|den[iy]|expir|abort|bounc|invalid|unsuccess|missing"
    r"|returned|(not|false|[45]\d\d)(_|$))"
)
_ERROR_NAME = re.compile(
    r"(err|errno|(user_)?errors?|fault|exception|failure)(_?(code|messages?|msg|reason|text|type))?"
)
_NO_ERROR = ("0", "none", "null", "ok", "false", "success", "no_error")
_FLAGS = ("found", "exists", "ok", "success", "successful", "succeeded", "paid")
_BAD_FLAGS = (
    *("error", "errors", "failed", "declined", "rejected", "canceled", "cancelled", "voided", "reversed", "not_found"),
    *("timed_out", "incomplete_results", "incomplete_search", "partial_results"),
)
_IDENTIFIER = re.compile(r"(?!(request|trace|correlation|debug|error|log)_)(.*_)?(id|uid|uuid|sid|ref|reference)")
# What is under these names is the sender's own, or is not about the effect.
_SKIPPED_NAMES = re.compile("arguments|metadata|address|billing|shipping")


def status_of(record: Any, effect: Effect | None = None) -> Status:
    """The worst of the statuses that it holds."""
    statuses = [Status.UNSTATED]
    for name, value in _own_fields(record, effect):
        if name in ("status", "state"):
            statuses += [_meaning(word, effect) for word in _status_words(value)]
        elif name.endswith(("status", "state", "status_code", "result", "result_code", "outcome")):
            meanings = (_meaning(word, effect) for word in _status_words(value))
            statuses += [meaning for meaning in meanings if meaning != Status.UNKNOWN]
        elif value is True and name.removeprefix("is_") in _FLAGS:
            statuses.append(Status.DONE)
    return min(statuses, key=lambda status: status.value)


def reports_error(answer: Any, effect: Effect | None = None) -> bool:
    """Whether it is an error, a "no" or a partial result, although its HTTP status was a success."""
    return any(_is_error(name, value) for name, value in _own_fields(answer, effect))


def has_identifier(record: Any) -> bool:
    return any(value and _IDENTIFIER.fullmatch(name) for name, value in named_values(record))


def has_message(record: Any) -> bool:
    return any(value and name in ("message", "msg", "detail") for name, value in named_values(record))


def named_values(answer: Any) -> Iterator[tuple[str, Any]]:
    """Each field of an object and of the objects inside it, with its name in snake case. Lists are not entered."""
    for name, value in answer.items() if isinstance(answer, dict) else ():
        yield _snake_case(name), value
        if not _SKIPPED_NAMES.search(_snake_case(name)):
            yield from named_values(value)


def _own_fields(answer: Any, effect: Effect | None) -> list[tuple[str, Any]]:
    """Its fields, less any that the effect set. A refund's arguments may well say that something else failed."""
    approved = list(named_values(effect.arguments)) if effect and effect.amount is None else []
    return [field for field in named_values(answer) if field not in approved and field[1] not in (None, "")]


def _is_error(name: str, value: Any) -> bool:
    flag = re.sub("^(is|has)_", "", name)
    if flag in _FLAGS:
        return _snake_case(value) in ("false", "0", "no")
    if name in ("status", "result", "type", "object"):
        return _snake_case(value) == "error"
    if value is True:
        return flag in _BAD_FLAGS
    return bool(value and _ERROR_NAME.fullmatch(name) and _snake_case(value) not in _NO_ERROR)


def _status_words(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [value[name] for name in ("value", "name", "code") if name in value][:1]
    words = value if isinstance(value, list) else [value]
    return [_snake_case(word) for word in words if not isinstance(word, dict | list)]


def _meaning(word: str, effect: Effect | None) -> Status:
    if _DONE.fullmatch(word):
        return Status.DONE
    if effect and effect.amount is None:
        # `cancel_order` is meant to end in "cancelled".
        verb = _snake_case(effect.action).partition("_")[0]
        if _EXISTS.fullmatch(word) or re.fullmatch(f"{re.escape(verb)}.?e?d", word):
            return Status.DONE
    if _FAILED.search(word):
        return Status.FAILED
    return Status.PENDING if _PENDING.fullmatch(word) else Status.UNKNOWN


def _snake_case(text: object) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", str(text)).strip("_").lower()
