"""A conversation that is exported again after it has grown."""

import io
import json
from collections import Counter

import pytest

from casekeep.integrations.transcripts.digest import Options, read_digests
from casekeep.integrations.transcripts.importing import Importer
from cases.models import Attempt, Case
from core import journal
from retention.models import Lookup
from tests.casekeep.integrations.transcripts.samples import SHAPES, answer, calling, lines, messages, read_one, user

pytestmark = pytest.mark.django_db

WHOLE = Counter(unknown=1, acknowledged=1, failed=1)


def imported(*runs, **options):
    importer = Importer(workflow="support", trust_receipts=False, by=None, **options)
    for item in read_digests(io.BytesIO(lines(runs).encode()), Options()):
        importer.import_run(item)
    assert importer.report.problems == []
    return importer.report


def statuses():
    return Counter(Attempt.objects.values_list("status", flat=True))


@pytest.mark.parametrize("labels", [{}, {"id": "r-1"}, {"thread_id": "t-1"}])
@pytest.mark.parametrize("order", [1, -1])
def test_each_write_counts_once_wherever_the_exports_end(labels, order):
    said = messages()
    exports = [{**labels, "messages": said[:end]} for end in range(4, len(said) + 1)][::order]
    previewed = imported(*exports, dry_run=True)
    reports = [imported(export) for export in exports]
    assert statuses() == WHOLE
    assert sum(report.writes.total() for report in reports) == previewed.writes.total() == 3
    assert sum(report.reads for report in reports) == 1
    assert Attempt.objects.filter(possible_duplicate=True).count() == 1
    assert imported(*exports).skipped == len(exports)
    assert list(journal.faults()) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_result_that_came_after_the_first_export_reaches_its_attempt(shape):
    said = messages(shape)
    imported({"messages": said[:-2]})
    assert statuses()["unknown"] == 2
    imported({"messages": said})
    assert statuses() == WHOLE


@pytest.mark.parametrize("later", [{}, {"timestamp": "2030-01-02", "last_message_id": "m-9"}])
def test_a_run_stored_with_only_its_reference_is_continued(later):
    first = {"session_id": "s-1", "timestamp": "2030-01-01", "messages": messages()[:7]}
    imported(first)
    Lookup.objects.filter(record__kind="ending").delete()
    assert imported({**first, **later, "messages": messages()}).writes == {"failed": 1}
    assert statuses() == WHOLE


def test_a_reference_is_made_as_stored_ones_were():
    assert read_one({"id": "r-1", "trial": 2, "messages": messages()}).reference == "transcript-a847b154976dffede9a0"


def test_a_named_conversation_that_branches_shares_its_first_writes():
    start = messages()[:7]
    for ticket in ("T-1", "T-2"):
        ending = [calling(("call_9", "close_ticket", {"ticket_id": ticket})), answer("call_9", "ok")]
        imported({"thread_id": "t-1", "messages": start + ending})
    assert statuses() == Counter(unknown=1, acknowledged=3)


@pytest.mark.parametrize(
    ("one", "other"),
    [({}, {}), ({"id": "a"}, {"id": "b"}), ({"chat_id": "c", "trial": 1}, {"chat_id": "c", "trial": 2})],
)
def test_other_runs_that_begin_alike_keep_their_own_writes(one, other):
    imported({**one, "messages": [*messages(), user("Thanks.")]}, {**other, "messages": [*messages(), user("Bye.")]})
    assert statuses() == WHOLE + WHOLE


def test_more_talk_with_no_new_call_makes_no_case():
    imported({"id": "r-1", "messages": messages()})
    assert imported({"id": "r-1", "messages": [*messages(), user("Thanks.")]}).skipped == 1
    assert Case.objects.count() == 1


def test_a_person_named_only_in_a_late_result_is_erased_from_the_earlier_case(world):
    said = [user("Open an account."), calling(("call_1", "open_account", {"plan": "basic"}))]
    imported({"messages": said})
    imported({"messages": [*said, answer("call_1", json.dumps({"email": "pat@example.com"}))]})
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    assert [receipt.record.body for receipt in Attempt.objects.get().receipts.all()] == [None, None]
