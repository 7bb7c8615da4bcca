"""Made-up files in the shapes of real logs and schedules, each through its command."""

import io
import json
from collections import Counter
from pathlib import Path

import pytest
from django.core.management import call_command

from cases.models import Attempt, Case
from retention.models import Record

pytestmark = pytest.mark.django_db

TESTS = Path(__file__).parents[1]
EXPECTED = json.loads(Path(__file__).with_name("real_files.json").read_bytes())


def run(command, *arguments):
    out = io.StringIO()
    call_command(command, *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())


def check_transcripts(path, *, options, tally, objective=None):
    report = run("import_transcripts", path, "--workflow", "support", *options)
    stored = Counter(Attempt.objects.values_list("status", flat=True))
    assert [Case.objects.count(), report["reads"], stored["acknowledged"], stored["failed"], stored["unknown"]] == tally
    assert (report["writes"], report["problems"], report["warnings"]) == (stored, [], [])
    if objective:
        bodies = Record.objects.values_list("body", flat=True)
        assert any(json.dumps(objective).encode() in bytes(body) for body in bodies)
    again = run("import_transcripts", path, "--workflow", "support", *options)
    assert (again["cases"], again["skipped"]) == (0, 1)


def check_schedule(path, *, options, classes, names=None, encoding=None):
    for given in ([], ["--encoding", encoding]) if encoding else ([],):
        found = {each["code"]: each for each in run("import_schedule", path, *options, *given)["classes"]}
        assert found.keys() == classes.keys()
        for code, wanted in classes.items():
            for key, allowed in zip(("period", "trigger", "action"), wanted, strict=True):
                # A class with no end has no trigger to check.
                if (key, allowed) != ("trigger", None):
                    assert found[code][key] in (allowed if isinstance(allowed, list) else [allowed]), code
        assert {code: found[code]["name"] for code in names or {}} == (names or {})


@pytest.mark.parametrize("file", EXPECTED, ids=lambda file: Path(file).stem)
def test_each_file_gives_its_known_result(file):
    expected = dict(EXPECTED[file])
    check = {"import_transcripts": check_transcripts, "import_schedule": check_schedule}[expected.pop("command")]
    check(TESTS / file, **expected)
