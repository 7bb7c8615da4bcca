"""Pairs each tool call with its result, and says what the result shows."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from casekeep.transcripts.messages import Answered, Called, Event, is_raised
from casekeep.transcripts.values import canonical, keyword


class Result(StrEnum):
    ACKNOWLEDGED = "acknowledged"
    FAILED = "failed"
    UNKNOWN = "unknown"


ERROR_TEXT = re.compile(
    r"\s*(?:Error(?!s\b|-free)|(?i:error)(?![\w-])|<tool_use_error>|Traceback \(most recent"
    r"|[\w.]*(?:Error|Exception|Timeout)[:(]|An error occurred)"
)
TIME_OUT = r"""
    timed[ _-]?out | (?<!invalid\ )time[ _-]?out(?!\w*["']?\ (?:must|should|is\ required))
    | deadline[ _]?exceeded | no\ (?:response|reply) | (?:did\ not|didn't|failed\ to)\ respond
"""
LOST_CONNECTION = r"""
    connect(?:ion)?[ _]?(?:was\ |has\ been\ |unexpectedly\ |forcibly\ )*
        (?:error|reset|lost|closed|abort|refused|dropped|broken|fail|interrupted|terminated)
    | connection\ (?:to|with)\ .{1,60}\ (?:lost|closed|reset|dropped|failed)
    | (?:lost|closed|dropped|broken)\ (?:the\ )?connection
    | (?:could\ not|unable\ to|failed\ to)\ connect\b
    | \be(?:connreset|connaborted|connrefused|pipe|hostunreach|netunreach)\b | broken\ ?pipe
    | (?:remote|server|client|peer)\ ?disconnected | reset\ by\ peer | remote\ end\ closed
    | socket\ (?:hang\ up|closed|error) | network\ ?(?:error|failure|is\ unreachable)
    | unexpected\ eof | incomplete\ ?read | fetch\ failed | protocolerror | \breaderror
"""
# A number is a status only where the words beside it say so: prices and flights have them too.
SERVER_ERROR = r"""
    (?:\bhttp(?:/[\d.]+)?(?:[ _]?error)? | \bstatus(?:[ _]?code)? | \berror[ _]?code | "code"
        | \b(?:server|api|upstream|gateway|service)\ (?:returned|responded|replied)(?:\ with)?)
        (?:\ an?|\ of|\ was)?[\s"':=(\[]{0,4}5\d\d(?!\w|[.,]\d)
    | (?:^|error|failed|failed\ with|returned)[\s"':=(\[]{0,4}5\d\d(?:\.?\s*$|[:)\]"}]|\ -|\ from\b)
    | \b5\d\d\ (?:error|response|status|not\ implemented) | \b5xx\b
    | server[ _]?error | internal[ _]?error | bad[ _]?gateway | overloaded_error
    | service[ _]?(?:is\ )?(?:temporarily\ )?unavailable
"""
MAY_HAVE_HAPPENED = re.compile(f"{TIME_OUT}|{LOST_CONNECTION}|{SERVER_ERROR}", re.I | re.X)
# Some runtimes hand the model a transport failure with nothing to mark it as an error.
BARE_FAILURE = re.compile(
    r"\s*(?:(?:the )?(?:request|call|operation|tool call) timed out|timed out\b|time-?out\W*$"
    r"|connection (?:reset|lost|closed|aborted)|http 5\d\d\b"
    r"|5\d\d (?:internal server|bad gateway|service unavailable|gateway time))",
    re.I,
)


@dataclass(eq=False)
class Call:
    called: Called
    turn: int
    answer: Answered | None = None

    @property
    def result(self) -> Result:
        if self.answer is None:
            return Result.UNKNOWN
        value = self.answer.value
        if not self.answer.flagged and not _is_error(value):
            bare = isinstance(value, str) and BARE_FAILURE.match(value)
            return Result.UNKNOWN if bare else Result.ACKNOWLEDGED
        text = value if isinstance(value, str) else canonical(value)
        # A traceback gives its cause last.
        ends = text if len(text) < 4000 else f"{text[:2000]}\n{text[-2000:]}"
        return Result.UNKNOWN if MAY_HAVE_HAPPENED.search(ends) else Result.FAILED


def _is_error(value: Any) -> bool:
    if isinstance(value, str):
        return bool(ERROR_TEXT.match(value))
    if not isinstance(value, dict):
        return False
    return (
        any(is_raised(value.get(key)) for key in ("error", "is_error", "isError"))
        or any(value.get(key) is False for key in ("ok", "success"))
        or keyword(value.get("status")) == "error"
        or keyword(value.get("type")).endswith("_error")
        or any(value.get(key) in range(500, 600) for key in ("status_code", "statusCode"))
    )


def pair(turns: list[list[Event]]) -> tuple[list[Call], int]:
    """The agent's calls in order, and the number of results that answer no call."""
    calls: list[Call] = []
    waiting: defaultdict[str, list[Call]] = defaultdict(list)
    latest: list[Call] = []
    strays = 0
    for number, turn in enumerate(turns):
        for event in turn:
            if isinstance(event, Called):
                call = Call(event, number)
                if latest and latest[0].turn != number:
                    latest = []
                for group in (calls, latest, waiting[event.id]):
                    group.append(call)
            elif isinstance(event, Answered):
                if answered := _answered_call(event, waiting[event.id], latest):
                    answered.answer = event
                    waiting[answered.called.id].remove(answered)
                else:
                    strays += 1
    return [call for call in calls if call.called.by_agent], strays


def _answered_call(answer: Answered, same_id: list[Call], latest: list[Call]) -> Call | None:
    if answer.id and same_id:
        # Models reuse IDs, so a result belongs to the latest turn that used its ID.
        candidates = [call for call in same_id if call.turn == same_id[-1].turn]
    else:
        candidates = [
            call
            for call in latest
            if call.answer is None and not (answer.id and call.called.id) and answer.name in ("", call.called.name)
        ]
    named = [call for call in candidates if call.called.name == answer.name]
    return next(iter(named or candidates), None)
