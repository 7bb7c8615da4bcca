"""Pages say what happened, in words that a new user knows."""

import re
from pathlib import Path

import pytest
from django.conf import settings
from django.utils.html import strip_tags

from cases.views.sentences import SENTENCES
from tests.casekeep.dashboard.audits.test_audits import audited
from tests.cases.test_manual_fallback import by_hand
from tests.support.auditing import draw

JARGON = re.compile(
    r"\b(leases?|gate|slots?|dispatch\w*|quiet period|keyed hash\w*|unknown effects?|stale resumes?|take it on)\b", re.I
)
TEMPLATE_SYNTAX = re.compile(r"{%.*?%}|{{.*?}}|{#.*?#}", re.S)


def test_no_template_or_timeline_sentence_uses_a_word_of_the_machinery():
    files = Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
    texts = {str(file): strip_tags(TEMPLATE_SYNTAX.sub(" ", file.read_text())) for file in files}
    assert len(texts) > 100
    assert {name: found for name, text in (texts | SENTENCES).items() if (found := JARGON.findall(text))} == {}


def test_the_timeline_credits_a_lowered_amount_to_the_reviewer(world, desk):
    case = world.open()
    world.approve(case.propose(), amount="15.00")
    assert "reviewer lowered “refund” to 15.00 USD" in desk.read("case-timeline", case.id)


def test_an_abandoned_attempt_is_said_to_be_unknown_for_good(world, desk):
    attempt = world.open().sent("no_response")
    world.resolve(attempt, "abandoned")
    page = desk.read("reconcile", attempt["id"])
    assert "Nobody knows whether it happened" in page and "may be sent again" not in page


def test_a_number_is_found_without_the_letters_before_it(world, desk):
    world.open(objective="Refund order #W4923227.")
    assert all("Refund order" in desk.read("cases", q=typed) for typed in ("4923227", "#W4923227", "49232"))
    assert "imported run only read" in desk.read("cases", q="4923228")


@pytest.mark.parametrize(
    ("written", "typed", "is_found"),
    [
        ("Müller", "muller", True),
        ("Muller", "MÜLL", True),
        ("Jose\u0301", "josé", True),
        ("Nguyễn", "nguyen", True),
        ("Müller", "miller", False),
        ("कुमार", "कमार", False),
    ],
)
def test_a_name_is_found_with_or_without_its_accents(world, desk, written, typed, is_found):
    world.open(objective=f"Refund the order of {written}.")
    assert ("Refund the order" in desk.read("cases", q=typed)) == is_found


def test_the_printed_file_has_an_audits_findings(world, desk):
    case = world.open(resume=False)
    audited(world, draw(world).audits.get(), authority="no", secrets="yes", secrets_text="In the note.")
    page = desk.read("case-file", case.id)
    assert "Could not be rebuilt: authority. Found in the record: secrets." in page and "In the note." in page


def test_the_printed_file_has_the_receipt_and_no_key_for_work_by_hand(world, desk):
    case = world.open()
    by_hand(world, case, correlation_id="re_77")
    page = desk.read("case-file", case.id)
    assert " open><summary>Receipt" in page and "re_77" in page and "Idempotency key" not in page
