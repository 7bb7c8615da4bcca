"""Says what a tool's result shows, also where the failure is told only inside its text or JSON."""

import re
from enum import StrEnum
from typing import Any

from casekeep.integrations.transcripts.events import ToolCall, ToolResult
from casekeep.integrations.transcripts.formats.common import as_object, objects, text_of
from casekeep.integrations.transcripts.values import (
    canonical,
    clean,
    identifier,
    is_flag_set,
    keyword,
    parsed,
    snake_case,
)


class Result(StrEnum):
    ACKNOWLEDGED = "acknowledged"
    FAILED = "failed"
    UNKNOWN = "unknown"


ERROR_TEXT = re.compile(
    r"\s*(?:Error(?!s\b|-free)|(?i:error)(?![\w-])|<tool_use_error>|Traceback \(most recent"
    r"|[\w.]*(?:Error|Exception|Timeout)[:(]|An error occurred|Your proposed edit has introduced new syntax error"
    r"|(?i:(?:mcp|tool(?: call| execution)?|execution|apply_patch verification) (?:error|failed)\b"
    r"|failed(?::| to | in sandbox)|unsupported call:|(?:exec command|patch) rejected)"
    # An object as Python prints it.
    r"|\{(?:[^{}]{0,200}, )?'(?:error': ['\"{](?!')|(?:success|ok)': False|status': 'error')"
    r"|(?:CallToolResult\(|_?meta=)(?s:.*)\bis_?[Ee]rror=True\b)"
)
TIME_OUT = r"""
    timed[ _-]?out | (?<!invalid\ )time[ _-]?out(?!\w*["']?\ (?:must|should|is\ required))
    | (?:deadline|execution[ _]time)[ _]?exceeded | (?:command|operation)\ (?:was\ )?aborted
    | no\ (?:response|reply) | (?:did\ not|didn't|failed\ to)\ respond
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
# A command prints what it likes, so in its output a mention of a time-out or an error is not enough.
COMMAND_IN_DOUBT = re.compile(
    r"\btimed out\b|deadline exceeded|connection (?:reset|lost|aborted)|socket hang up"
    r"|\b(?:http|returned error:) 5\d\d\b|\b50[234] (?:bad gateway|service unavailable|gateway time)",
    re.I,
)
# Some runtimes hand the model a transport failure with nothing to mark it as an error.
BARE_FAILURE = re.compile(
    r"\s*(?:(?:the )?(?:request|call|operation|tool(?: call)?|command|execution) timed out|timed out\b|time-?out\W*$"
    r"|connection (?:reset|lost|closed|aborted)|http 5\d\d\b|aborted(?: by user|\W*$)|wall time: .*\naborted by user"
    r"|(?:observation:\s*)?the command '(?s:.{1,2000}?)' was cancelled because it took"
    r"|5\d\d (?:internal server|bad gateway|service unavailable|gateway time))",
    re.I,
)
EXIT_LINE = re.compile(
    r"^(?:\[?(?:the )?(?:process|command) (?:exited|finished|failed|completed) with (?:exit )?(?:code|status)"
    r"|exit (?:code|status)|<returncode>|failed in sandbox.{0,80}?exit code)[: ]*(-?\d{1,10})\b",
    re.I | re.M,
)
EXIT_KEYS = ("exit_code", "return_code", "returncode", "exit_status")
# Stopped part of the way: by `timeout`, or by SIGINT, SIGKILL or SIGTERM.
STOPPED_CODES = frozenset({124, 130, 137, 143, -2, -9, -15})
FAILED_STATUSES = frozenset({"failed", "failure", "errored", "declined", "rejected", "denied"})
# An object with no other keys only wraps the tool's own answer.
WRAPPED_KEYS = ("structured_content", "content", "result", "output", "response", "text", "ok", "outcome")
ENVELOPE_KEYS = frozenset(
    {*WRAPPED_KEYS, "type", "is_error", "meta", "_meta", "metadata", "annotations", "jsonrpc", "stdout", "stderr"}
)
MAX_WRAPPERS = 8


def result_of(call: ToolCall, answer: ToolResult | None) -> Result:
    if answer is None:
        return Result.UNKNOWN
    shown = _shown_by(answer.value, call, MAX_WRAPPERS)
    return _failure(answer.value) if answer.flagged and shown is Result.ACKNOWLEDGED else shown


def _shown_by(value: Any, call: ToolCall, depth: int) -> Result:
    value = clean(parsed(value)) if isinstance(value, str) else value
    if isinstance(value, str):
        return _shown_by_text(value)
    if isinstance(value, dict):
        fields = {snake_case(key): inner for key, inner in value.items()}
        if shown := _shown_by_fields(fields, call):
            return shown
        is_envelope = fields.keys() <= ENVELOPE_KEYS or "jsonrpc" in fields
        inside = [fields.get(key) for key in WRAPPED_KEYS] if is_envelope else []
    else:
        # A list is of content parts, of commands' outputs, or of rows that say nothing about the call.
        inside = [text_of(value), *(each for each in objects(value) if {"stdout", "outcome"} <= each.keys())]
    found = {_shown_by(inner, call, depth - 1) for inner in inside if inner and depth}
    return next((each for each in (Result.UNKNOWN, Result.FAILED) if each in found), Result.ACKNOWLEDGED)


def _shown_by_text(text: str) -> Result:
    if BARE_FAILURE.match(text):
        return Result.UNKNOWN
    # Runtimes put the exit code before a command's output or after it.
    lines = text.strip().splitlines()
    exited = EXIT_LINE.search("\n".join(lines[:4] + lines[-4:]))
    if exited and int(exited[1]):
        return _exit(int(exited[1]), text)
    return _failure(text) if not exited and ERROR_TEXT.match(text) else Result.ACKNOWLEDGED


def _shown_by_fields(fields: dict[str, Any], call: ToolCall) -> Result | None:
    states = {keyword(fields.get(key)) for key in ("status", "type")}
    if states & {"timeout", "timed_out"} or any(fields.get(key) is True for key in ("timed_out", "interrupted")):
        return Result.UNKNOWN
    holders = (fields, as_object(fields.get("metadata")))
    codes = (identifier(holder.get(key)) for holder in holders for key in EXIT_KEYS)
    code = next((int(code) for code in codes if re.fullmatch(r"-?[0-9]{1,10}", code)), None)
    # A bank's or a carrier's `return_code` is no command's.
    if code and not fields.keys().isdisjoint(("stdout", "stderr", "output", "exit_code")):
        return _exit(code, canonical(fields))
    if _is_error(fields) or _has_failed_status(fields, call):
        return _failure(fields)
    return Result.ACKNOWLEDGED if code == 0 else None


def _is_error(fields: dict[str, Any]) -> bool:
    return (
        any(is_flag_set(fields.get(key)) for key in ("error", "is_error", "err"))
        or any(fields.get(key) is False for key in ("ok", "success"))
        or keyword(fields.get("status")) == "error"
        or keyword(fields.get("type")).endswith("_error")
        or fields.get("status_code") in range(400, 600)
    )


def _has_failed_status(fields: dict[str, Any], call: ToolCall) -> bool:
    """Unless that status is what the call asked for, as with `reject_claim` or `set_status(status="failed")`."""
    status = keyword(fields.get("status"))
    if status not in FAILED_STATUSES:
        return False
    stem = "deny" if status == "denied" else status[:4]
    asked = [*snake_case(call.name).split("_"), *map(keyword, as_object(call.arguments).values())]
    return not any(word.startswith((stem, status)) and " " not in word for word in asked)


def _exit(code: int, output: str) -> Result:
    in_doubt = code in STOPPED_CODES or COMMAND_IN_DOUBT.search(_ends(output).replace("\\n", " "))
    return Result.UNKNOWN if in_doubt else Result.FAILED


def _failure(value: Any) -> Result:
    text = value if isinstance(value, str) else canonical(value)
    return Result.UNKNOWN if MAY_HAVE_HAPPENED.search(_ends(text)) else Result.FAILED


def _ends(text: str) -> str:
    """A traceback gives its cause last."""
    return text if len(text) < 4000 else f"{text[:2000]}\n{text[-2000:]}"
