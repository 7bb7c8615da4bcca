"""Whether a destination's answer says, in its body, that the effect did not happen."""

import re
from contextlib import suppress
from typing import Any

from core.errors import Invalid
from core.rules import jsontext

# The names below are in lower case, with no underscores or hyphens.
_SUCCESS_FLAGS = {"ok", "success", "succeeded", "successful", "issuccess"}
_ERROR_FIELDS = {"iserror", "failed", "error", "errors", "usererrors"}
_STATUS_FIELDS = {"status", "state", "result", "outcome", "resultcode", "statuscode"}
_ENVELOPES = {"data", "result", "response", "body", "structuredcontent", "content", "text"}
_NO_ERROR = {"", "0", "false", "none", "null", "ok", "success", "noerror"}
_FAILURE_STEMS = ("fail", "error", "unsuccessful", "declin", "reject", "denied", "refus")
# What an effect with no amount is often meant to bring about, as when it deletes a subscription.
_UNPAID_STEMS = ("cancel", "void")
_ERROR_TEXT = re.compile(r"\s*(error|failed|failure)(:| to )", re.IGNORECASE)
_STATUS_WORDS = 4
_MAX_DEPTH = 5


def says_failed(body: Any, *, action: str = "", arguments: Any = None, has_amount: bool = False) -> bool:
    """Whether a receipt says that its write failed.

    A status that the effect asked for is no failure: `reject_claim` may well answer "rejected".
    An unknown status passes here. The rules for a readback, which must prove success, treat it as doubt.
    """
    asked = [action.casefold().replace("deny", "denied")]
    # A refund is often made because something else failed or was cancelled, so its arguments excuse nothing.
    if not has_amount:
        asked += [
            text.casefold() for _, text in jsontext.leaves(arguments) if isinstance(text, str) and " " not in text
        ]
    stems = (*_FAILURE_STEMS, *(_UNPAID_STEMS if has_amount else ()))
    unasked = tuple(stem for stem in stems if not any(stem in text for text in asked))
    if body is False or (isinstance(body, str) and _ERROR_TEXT.match(body)):
        return True
    return _holds_failure(body, unasked, _MAX_DEPTH)


def is_tool_error(body: Any) -> bool:
    """Whether it has `isError: true`. This alone fails a read, whose answer may describe something else that failed."""
    body = _decoded(body)
    return isinstance(body, dict) and any(_plain(name) == "iserror" and value is True for name, value in body.items())


def _holds_failure(body: Any, stems: tuple[str, ...], depth: int) -> bool:
    if not depth:
        return False
    if isinstance(body := _decoded(body), list):
        return any(_holds_failure(item, stems, depth - 1) for item in body)
    if not isinstance(body, dict):
        return False
    for given, value in body.items():
        name = _plain(given)
        if name in _SUCCESS_FLAGS and _plain(value) == "false":
            return True
        if name in _ERROR_FIELDS and value and _plain(value) not in _NO_ERROR:
            return True
        if name in _STATUS_FIELDS and _is_failure(value, stems):
            return True
        if (name in _ENVELOPES or len(body) == 1) and _holds_failure(value, stems, depth - 1):
            return True
    return False


def _decoded(body: Any) -> Any:
    """Tools often answer with JSON as text."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with suppress(Invalid):
            return jsontext.parse(body.encode(errors="replace"))
    return body


def _is_failure(status: Any, stems: tuple[str, ...]) -> bool:
    if isinstance(status, str):
        words = re.findall(r"[a-z]+", re.split(r"[:.,;]", status.casefold(), maxsplit=1)[0])
        # Further into a sentence, the word is likely to be about something else.
        considered = words if len(words) <= _STATUS_WORDS else words[:1]
        return words[:1] != ["no"] and any(word.startswith(stems) for word in considered)
    return type(status) is int and 400 <= status <= 599


def _plain(value: Any) -> str:
    return str(value).casefold().replace("_", "").replace("-", "").replace(" ", "")
