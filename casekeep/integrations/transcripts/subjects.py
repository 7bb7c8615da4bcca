"""Finds a run's data subjects, and the subject of each write."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from casekeep.integrations.transcripts.calls import Call
from casekeep.integrations.transcripts.values import identifier, snake_case

DEFAULT_SUBJECT_FIELDS = ("user_id", "customer_id", "employee_id", "patient_id", "member_id", "email", "phone")
MAX_NAME_LENGTH = 200
EMAIL_ADDRESS = re.compile(r"\b[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
IDENTIFIER_KEY = re.compile(r"(?:^|_)(?:id|number|ref|reference|key|path|url|uri)$")
# These tell one request from another, or say how to pay: neither is what the write acts on.
REQUEST_KEY = re.compile(r"idempotency|^(?:request|trace|correlation|call)_id$|^nonce$|api_key")
PAYMENT_METHOD_KEY = re.compile(r"^payment_|^(?:new|source)_")
RECIPIENTS = ("to", "recipient", "channel", "order", "invoice", "account", "ticket", "customer")


def data_subjects(calls: list[Call], fields: dict[str, Any], *, names: Sequence[str], kept_text: str) -> list[str]:
    """Data subjects as `field:value`, from the run's fields and its calls."""
    wanted = {snake_case(name) for name in names}
    found = list(_named(fields, wanted))
    for call in calls:
        found += _named(call.called.arguments, wanted)
        if call.answer:
            # A list in a result is usually a search, and its rows are other people.
            found += _named(call.answer.value, wanted, in_lists=False)
    if "email" in wanted:
        found += (f"email:{address}" for address in EMAIL_ADDRESS.findall(kept_text))
    return list(dict.fromkeys(found))


def _named(value: Any, wanted: set[str], *, in_lists: bool = True) -> Iterator[str]:
    if isinstance(value, list) and in_lists:
        for inner in value:
            yield from _named(inner, wanted)
    elif isinstance(value, dict):
        for key, inner in sorted(value.items()):
            if (name := snake_case(key)) in wanted:
                texts = map(identifier, inner if isinstance(inner, list) else [inner])
                yield from (f"{name}:{text}" for text in texts if 0 < len(text) <= MAX_NAME_LENGTH)
            if isinstance(inner, dict | list):
                yield from _named(inner, wanted, in_lists=in_lists)


def write_subject(tool: str, arguments: dict[str, Any], *, person_fields: Sequence[str]) -> str:
    """The argument that best names the thing a write changes; nothing if none does."""
    words = set(snake_case(tool).split("_"))
    persons = {snake_case(name) for name in (*person_fields, *DEFAULT_SUBJECT_FIELDS)}
    ranked = []
    for key, value in arguments.items():
        name, text = snake_case(key), identifier(value)
        if not 0 < len(text) <= MAX_NAME_LENGTH or REQUEST_KEY.search(name):
            continue
        if IDENTIFIER_KEY.search(name) or name in persons or name in RECIPIENTS:
            in_tool_name = name.rsplit("_", 1)[0] in words
            means = bool(PAYMENT_METHOD_KEY.match(name))
            ranked.append((not in_tool_name, means, name in persons, name, text))
    return min(ranked)[-1] if ranked else ""
