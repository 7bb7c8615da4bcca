"""A package as JSON, for a program to read."""

from collections.abc import Iterable, Iterator

from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.processing import Tally, processing_of
from casekeep.integrations.packages.stories import own_cases, stories
from core.rules import jsontext
from core.rules.types import Reply


def as_json(contents: Contents) -> Iterator[str]:
    """A `Package`, piece by piece."""
    cases, tally = own_cases(contents), Tally()
    yield _dumps(contents.cover).removesuffix("}") + ',"cases":['
    yield from _joined(tally.add(story.case) for story in stories(cases, contents))
    yield f'],"processing":{_dumps(processing_of(contents, cases, tally))},"records":['
    yield from _joined(contents.read(contents.items))
    yield "]}"


def _joined(parts: Iterable[Reply]) -> Iterator[str]:
    return (("," if number else "") + _dumps(part) for number, part in enumerate(parts))


def _dumps(part: Reply) -> str:
    return jsontext.dumps(part.model_dump())
