"""Whom a run is about, and what each of its writes acts on."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from casekeep.transcripts.calls import Call
from casekeep.transcripts.values import identifier, snake_case

DEFAULT_SUBJECT_FIELDS = (
    "user_id",
    "customer_id",
    "employee_id",
    "patient_id",
    "member_id",
    "email",
    "phone",
)
LONGEST_NAME = 200
ADDRESS = re.compile(r"\b[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
NAMES_A_THING = re.compile(r"(?:^|_)(?:id|number|ref|reference|key|path|url|uri)$")
# These tell one request from another, or say how to pay: neither is what the write acts on.
NAMES_THE_REQUEST = re.compile(r"idempotency|^(?:request|trace|correlation|call)_id$|^nonce$|api_key")
NAMES_THE_MEANS = re.compile(r"^payment_|^(?:new|source)_")
RECIPIENTS = ("to", "recipient", "channel", "order", "invoice", "account", "ticket", "customer")


def people(calls: list[Call], fields: dict[str, Any], *, names: Sequence[str], kept_text: str) -> list[str]:
    """Data subjects as `field:value`, from the run's fields and its calls."""
    wanted = {snake_case(name) for name in names}
    found = list(_named(fields, wanted))
    for call in calls:
        found += _named(call.called.arguments, wanted)
        if call.answer:
            # A list in a result is usually a search, and its rows are other people.
            found += _named(call.answer.value, wanted, in_lists=False)
    if "email" in wanted:
        found += (f"email:{address}" for address in ADDRESS.findall(kept_text))
    return list({subject.casefold(): subject for subject in found}.values())


def _named(value: Any, wanted: set[str], *, in_lists: bool = True) -> Iterator[str]:
    if isinstance(value, list) and in_lists:
        for inner in value:
            yield from _named(inner, wanted)
    elif isinstance(value, dict):
        for key, inner in sorted(value.items()):
            if (name := snake_case(key)) in wanted:
                texts = map(identifier, inner if isinstance(inner, list) else [inner])
                yield from (f"{name}:{text}" for text in texts if 0 < len(text) <= LONGEST_NAME)
            if isinstance(inner, dict | list):
                yield from _named(inner, wanted, in_lists=in_lists)


def acted_on(tool: str, arguments: dict[str, Any], *, person_fields: Sequence[str]) -> str:
    """The argument that best names the thing a write changes; nothing if none does."""
    words = set(snake_case(tool).split("_"))
    persons = {snake_case(name) for name in (*person_fields, *DEFAULT_SUBJECT_FIELDS)}
    ranked = []
    for key, value in arguments.items():
        name, text = snake_case(key), identifier(value)
        if not 0 < len(text) <= LONGEST_NAME or NAMES_THE_REQUEST.search(name):
            continue
        if NAMES_A_THING.search(name) or name in persons or name in RECIPIENTS:
            in_tool_name = name.rsplit("_", 1)[0] in words
            means = bool(NAMES_THE_MEANS.match(name))
            ranked.append((not in_tool_name, means, name in persons, name, text))
    return min(ranked)[-1] if ranked else ""
