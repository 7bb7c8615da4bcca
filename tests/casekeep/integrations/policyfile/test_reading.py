import re
from decimal import Decimal
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekeep.integrations.policyfile import reading
from casekeep.integrations.policyfile.format import json_schema
from casekeep.integrations.policyfile.writing import write
from core.errors import Problem

schema = cache(json_schema)
RULE = "workflows:\n  w:\n    actions:\n      a:\n        "
BODY = "destinations:\n  d:\n    connector:\n      type: http\n      send:\n        body:\n          "


def read(text):
    return reading.read(text if isinstance(text, bytes) else text.encode(), schema()).value


def rule(text):
    return read(RULE + text)["workflows"]["w"]["actions"]["a"]


def body_in(file):
    return file["destinations"]["d"]["connector"]["send"]["body"]


@pytest.mark.parametrize("text", ["NO", "on", "true", "40.10", "007", "1e3", "1_000", "12:30", "2030-01-31", "0x1F"])
def test_text_stays_as_typed(text):
    policy = read(f"workflows:\n  {text}:\n    providers: [{text}]\n    actions:\n      {text}: {{group: {text}}}")
    assert policy == {"workflows": {text: {"providers": [text], "actions": {text: {"group": text}}}}}


def test_numbers_and_flags_are_read_where_they_are_expected():
    assert rule("{approvals: 2, retries: 010, prohibited: yes, fresh_read: true, sample: .05, group: ~}") == {
        "approvals": 2,
        "retries": 10,
        "prohibited": True,
        "fresh_read": True,
        "sample": 0.05,
        "group": None,
    }
    assert rule("limit: {amount: 40.10, currency: NOK}") == {"limit": {"amount": "40.10", "currency": "NOK"}}


def test_a_body_has_the_types_of_json():
    assert body_in(read(BODY + "[NO, 007, '7', 7, true, null]")) == ["NO", "007", "7", 7, True, None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_as_editors_save_it(encoding, newline):
    text = "# Ours\n---\n---\nworkflows:  # all\n\n  Rückgabe:\n    actions:\n      # none yet\n...\n---\n"
    assert read(text.replace("\n", newline).encode(encoding)) == {"workflows": {"Rückgabe": {"actions": {}}}}


def test_aliases_and_merges_share_a_rule():
    text = "workflows:\n  w:\n    actions:\n      a: &a {approvals: 2, retries: 1}\n      b: {retries: 0, <<: *a}"
    assert read(text)["workflows"]["w"]["actions"]["b"] == {"approvals": 2, "retries": 0}


@pytest.mark.parametrize(
    ("text", "line", "remedy"),
    [
        (RULE + "approvals: 2\n        approvals: 0", 6, "also on line 5. Keep one"),
        (RULE + "tiers:\n          - when: ! has(arguments.x)", 6, "Put the value in quotes"),
        (RULE + "limit: {amount: 1,000, currency: EUR}", 5, "value with a comma"),
        (RULE + "tiers: {approvals: 0}", 5, "Give a list"),
        (RULE + "group: [a]", 5, "Give a single value"),
        (RULE + 'group: "\\ud800"', 5, "Type the character itself"),
        (RULE + 'group: "\\UFFFFFFFF"', 5, "single quotes"),
        (RULE + "tiers:\n          - when: # amount < 5\n            approvals: 0", 6, "or write null"),
        (RULE + "<<: 1", 5, "give the alias"),
        (BODY + "key: {idempotency_key}", 7, "quotes around a {placeholder}"),
        (BODY + "&a [*a]", 7, "refers to itself"),
        (BODY + "&a {<<: *a}", 7, "refers to itself"),
        (BODY + "[" * 500, 7, "Nest no more"),
        ("workflows:\n  w:\n    providers:\n    # - acme\n", 3, "or write null"),
        ("workflows:\n\tw: {}", 2, "Use ordinary spaces"),
        ("workflows:\n  w:\n    patterns:\n      - match: *_refund", 4, "starts with a symbol"),
        ("workflows: {}\n---\ndestinations: {}", 3, "Join the two"),
        ("workflows:\n  w\x07: {}", 2, "Remove the control character U+0007"),
        ("workflows:\n  Rückgabe: {}".encode("cp1252"), 2, "Save the file as UTF-8"),
        ("- workflows", 1, "not a list"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_fault_has_its_line_and_remedy(text, line, remedy):
    with pytest.raises(Problem, match=f"^Line {line}: .*{re.escape(remedy)}"):
        read(text)


@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_aliases_cannot_multiply_a_file(level):
    levels = [f"l{n}: &l{n} " + level.format(", ".join([f"*l{n - 1}"] * 10)) for n in range(1, 12)]
    with pytest.raises(Problem, match="too large"):
        read("\n".join([f"l0: &l0 {{{'x' * 500}: 1}}", *levels]))


def test_a_large_file_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_VALUES", 100)
    with pytest.raises(Problem, match=r"^Line 101: .*Split it"):
        read("# A list\n" + "- a\n" * 200)
    with pytest.raises(Problem, match="over 1 MiB"):
        read(b"#" * (reading.MAX_BYTES + 1))


TEXTS = st.text(max_size=8) | st.sampled_from(
    ["NO", "1e3", "007", "40.10", "<<", "null", "TRUE", "tRue", "", "{a}", "="]
)
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.just(Decimal("0.12345678901234567891"))
VALUES = st.recursive(
    TEXTS | NUMBERS | st.booleans() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_what_is_written_is_read_back(body):
    file = {"destinations": {"d": {"connector": {"type": "http", "send": {"body": body}}}}}
    assert read(write(file)) == file
