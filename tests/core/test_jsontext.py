import pytest

from core.errors import Invalid
from core.rules import jsontext


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    "text", [r'["\ud800"]', r'{"\uDC00":1}', "[NaN]", "[-Infinity]", nested(65), '{"a":' * 64 + "[]" + "}" * 64]
)
def test_each_thing_that_cannot_be_stored_is_refused_when_it_is_all_there_is(text):
    with pytest.raises(Invalid):
        jsontext.parse(text.encode())


@pytest.mark.parametrize("text", [r'["\ud83d\ude00"]', '["NaN"]', nested(64), "[" + "{}," * 100 + "1e999]"])
def test_what_only_resembles_one_is_read(text):
    assert jsontext.parse(text.encode()) == jsontext.loads(text)
