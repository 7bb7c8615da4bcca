import gzip
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekeep.integrations.transcripts.digest import Options, read_digests
from casekeep.integrations.transcripts.pieces import UnreadableFileError
from tests.casekeep.integrations.transcripts.samples import SHAPES, lines, messages, read, read_one, results, runs, user

THREE = runs(3)
DOCUMENT = json.dumps({"data": THREE}, indent=2, ensure_ascii=False)
LAYOUTS = {
    "lines": lines(THREE),
    "byte order mark": lines(THREE).encode("utf-8-sig"),
    "utf-16": DOCUMENT.encode("utf-16"),
    "utf-16 with no mark": lines(THREE).encode("utf-16-le"),
    "windows-1252": DOCUMENT.encode("cp1252"),
    "crlf and blank lines": lines(THREE).replace("\n", "\r\n \r\n"),
    "cr": lines(THREE).replace("\n", "\r"),
    "joined files": "".join("\ufeff" + lines([run]) for run in THREE),
    "concatenated": "".join(json.dumps(run) for run in THREE),
    "concatenated and indented": "\n".join(json.dumps(run, indent=1) for run in THREE),
    "a list with one run to a line": "[\n" + ",\n".join(map(json.dumps, THREE)) + "\n]\n",
    "fenced": f"```json\n{DOCUMENT}\n```\n",
    "trailing commas": DOCUMENT.replace("}\n", "},\n"),
    "not a number": json.dumps([run | {"reward": float("nan")} for run in THREE]),
}


def references(data):
    digests, problems = read(data)
    assert problems == []
    return [digest.reference for digest in digests]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_encoding_and_layout_do_not_change_the_runs(layout):
    assert references(LAYOUTS[layout]) == references(THREE)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Proszę zwrócić pieniądze za zamówienie"),
        ("cp1254", "Siparişimi iptal edin, kargo ulaşmadı"),  # noqa: RUF001
        ("cp1257", "Prašau grąžinti pinigus už užsakymą"),
        ("utf-8", "Proszę zwrócić pieniądze za zamówienie"),
    ],
)
def test_letters_that_first_appear_late_in_a_large_file_are_read(encoding, text):
    run = {"notes": "The order was sent last week. " * 10_000, "messages": [user(text)]}
    assert read_one(json.dumps(run, ensure_ascii=False).encode(encoding)).objective == text


def test_a_byte_that_does_not_fit_the_given_encoding_gets_a_warning():
    digest = read_one(b'[{"role": "user", "content": "caf\xe9 bill"}]', encoding="utf-8")
    assert digest.objective == "caf\ufffd bill"
    assert "Check the file's encoding" in digest.warnings[0]


def test_a_file_that_cannot_be_in_the_given_encoding_is_refused():
    with pytest.raises(UnreadableFileError, match="cannot be read as utf-16"):
        read(DOCUMENT, encoding="utf-16")


def test_a_broken_line_is_reported_and_the_rest_are_kept():
    first, second, third = lines(THREE).splitlines()
    digests, problems = read(f"{first[:50]}\n{second}\nnot json\n{third}\n")
    assert len(digests) == 2
    assert problems == [
        "line 1: The JSON is cut short.",
        "line 3: This is not valid JSON at column 1: expecting value.",
    ]


def test_a_document_cut_anywhere_gives_only_whole_runs():
    text, whole = json.dumps({"data": THREE}), references(THREE)
    for length in range(1, len(text), 7):
        digests, problems = read(text[:length])
        assert [digest.reference for digest in digests] == whole[: len(digests)]
        assert len(digests) >= text[:length].count('way."}]')
        assert len(problems) == 1


@pytest.mark.parametrize("damage", [('"Hi!', 'oops "Hi!'), ("null", "None"), ('"run-1"', "run-1")])
def test_damage_inside_one_run_of_a_document_spares_the_others(damage):
    first, second, third = map(json.dumps, THREE)
    digests, problems = read(f"[{first}, {second.replace(*damage, 1)}, {third}]")
    assert [digest.labels["id"] for digest in digests] == ["run-0", "run-2"]
    assert problems
    assert all(problem.startswith("item 2") for problem in problems)


def test_half_an_emoji_is_replaced():
    assert read_one([user("Cancel it \ud83d")]).objective == "Cancel it \ufffd"


@pytest.mark.parametrize("depth", [200, 100_000])
def test_deep_nesting_is_a_problem_and_not_a_crash(depth):
    digests, problems = read(lines(THREE) + "[" * depth + "]" * depth + "\n")
    assert len(digests) == 3
    assert "nested" in problems[0]
    assert "nested" in read("[" * depth + "]" * depth)[1][0]


def test_a_compressed_file_is_named_as_such():
    with pytest.raises(UnreadableFileError, match="Unpack it"):
        read(gzip.compress(DOCUMENT.encode()))


def test_a_run_larger_than_the_window_stays_one_run():
    large = [{"role": "system", "content": "x" * 3_000_000}, *messages()]
    assert references([{"messages": large, "id": "run-0"}]) == references(THREE[:1])


def test_a_large_document_is_not_held_in_memory(tmp_path):
    path = tmp_path / "large.json"
    path.write_text(json.dumps({"a": {"b": [run | {"pad": "x" * 400_000} for run in runs(80)]}}))
    tracemalloc.start()
    with path.open("rb") as file:
        count = sum(results(digest) != [] for digest in read_digests(file, Options()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 80
    assert peak < path.stat().st_size / 3


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", "user", "{"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["role", "content", "type", "id"]), inner, max_size=3)
    ),
    max_leaves=4,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(SHAPES), st.integers(0, 10_000), ANY_JSON)
def test_any_value_anywhere_in_one_run_spares_the_other(shape, where, value):
    sound, altered = json.loads(json.dumps(runs(2, shape)))
    choices = list(places(altered))
    holder, key = choices[where % len(choices)]
    holder[key] = value
    digests, problems = read([sound, altered])
    assert results(digests[0]) == ["unknown", "acknowledged", "failed"]
    assert len(digests) + len(problems) >= 2
