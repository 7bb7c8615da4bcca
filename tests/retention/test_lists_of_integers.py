"""A long list of integers is not visited one by one, and gives the same bytes, hashes and words as if it were."""

import pytest

from core.errors import Invalid
from core.rules import jsontext
from retention.models import Record
from retention.rules import words
from tests.support.counting import python_calls_in

NUMBERS = [0, 7, 7, -7, 40, -1200, 1001, 10**30, 4923227]


def test_a_longer_list_takes_no_more_python_calls(world):
    case = world.open()

    def calls(count):
        # "gh" makes the search for credentials look at every field.
        body = {"kind": "note", "lifetime": "workflow", "content": {"weights": list(range(10)) * count}}
        return python_calls_in(lambda: case.worker.post(f"{case.path}/records", 201, f"key-{count}", **body))

    calls(1)
    assert calls(5000) < calls(2) + 1000
    stored = Record.objects.filter(kind="note").latest("size")
    assert bytes(stored.body) == b'{"weights":[' + b",".join([b"0,1,2,3,4,5,6,7,8,9"] * 5000) + b"]}"


@pytest.mark.parametrize("values", [NUMBERS, [1, True], [1, 1.0], [[1], 2], []])
def test_it_has_the_spelling_of_its_items(values):
    assert jsontext.canonical(values) == f"[{','.join(map(jsontext.canonical, values))}]"


def test_it_has_the_words_of_its_items():
    assert set(words.vector("note", NUMBERS).split()) == {str(abs(number)) for number in NUMBERS}
    assert words.vector("embedding", NUMBERS) == ""


def test_it_counts_towards_the_depth():
    with pytest.raises(Invalid):
        jsontext.parse(b"[" * (jsontext.MAX_DEPTH + 1) + b"1" + b"]" * (jsontext.MAX_DEPTH + 1))
