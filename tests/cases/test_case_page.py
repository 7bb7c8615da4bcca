import json
import re
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

import cases
from cases.models import Case
from cases.queries.schemas import EventView
from cases.views.sentences import SENTENCES, sentence
from core.db import clock
from retention.models import Record
from tests.support.reviewing import busy_case, pages_of

MARKUP = "<script>alert(1)</script>\0\u202e"


def test_the_page_leads_with_the_gravest_blocker_and_its_button(world, desk):
    work = world.open()
    attempt = work.sent("no_response")
    text = desk.read("case", work.id)
    assert "“refund” may or may not have happened; a reviewer can clear this." in text
    assert reverse("reconcile", args=[attempt["id"]]) in text
    assert "Retry" not in text
    assert "Resume" not in text


def test_a_spent_budget_is_no_obstacle_once_everything_is_done(world, desk):
    work = world.open(budget={"amount": "40.00", "currency": "USD"})
    world.verify(work.sent("accepted"), True)
    text = desk.read("case", work.id)
    assert "No outcome is left to do" in text
    assert "on a person's word" in text


def test_an_expired_approval_stays_visible(world, desk):
    work = world.open()
    work.approved()
    world.wait(days=2)
    text = desk.read("case", work.id)
    assert "has expired; a reviewer can clear this" in text
    assert "Approval of “refund”" in text


def test_markup_and_control_characters_stay_text_on_every_page(world, desk):
    for url in pages_of(busy_case(world, MARKUP)):
        reply = desk.client.get(url)
        assert reply.status_code == 200, url
        assert "<script>alert" not in reply.text, url
        assert "\0" not in reply.text, url
        assert "&lt;script&gt;alert(1)&lt;/script&gt;" in reply.text, url


def test_erased_content_says_so_on_every_page(world, desk):
    urls = pages_of(busy_case(world, "A secret."))
    Record.objects.update(body=None, key=None, destroyed_at=clock.now())
    for url in urls:
        text = desk.client.get(url).text
        assert "A secret" not in text, url
        assert "Erased" in text, url


@pytest.mark.parametrize("role", ["manager", "privacy"])
def test_other_readers_see_no_decisions_and_can_make_none(world, desk, role):
    urls = pages_of(busy_case(world))
    desk.client.force_login(getattr(world, role).actor)
    replies = {url: desk.client.get(url) for url in urls}
    assert {reply.status_code for reply in replies.values()} == {200, 403}
    for url, reply in replies.items():
        main = reply.text.partition("<main")[2]
        assert not re.search(r'method="post"(?! action="[^"]*/discussion/comment/")', main), url
        assert not re.search(r"/(amend|cancel|close|by-hand|revoke|lift|observe)/", main), url
        if re.search("/(proposals|attempts|conflicts)/", url):
            assert desk.client.post(url).status_code == 403, url


def test_someone_not_entitled_to_the_case_finds_nothing(world, desk):
    urls = pages_of(busy_case(world))
    desk.client.force_login(world.add_person(workflows=["other"]).actor)
    assert {desk.client.get(url).status_code for url in urls} == {404}


@pytest.mark.parametrize("route", ["case", "case-evidence", "case-timeline", "case-checkpoints", "case-records"])
def test_queries_do_not_grow_with_history(world, desk, route):
    work = busy_case(world)

    def count():
        with CaptureQueriesContext(connection) as queries:
            desk.read(route, work.id)
        return len(queries)

    def add_history(number):
        work.checkpoint(findings=[{"key": f"fact-{number}", "text": "True."}])
        work.record()
        work.approved("credit", subject="order-2", amount=f"{number + 1}.00")

    # The first round brings in each kind of history, such as a summary that is carried over.
    add_history(0)
    short = count()
    for number in range(1, 13):
        add_history(number)
    assert count() == short


def test_any_two_checkpoints_can_be_compared(world, desk):
    work = world.open()
    for summary in ("First.", "Second.", "Third."):
        work.checkpoint(summary=summary)
    text = desk.read("case-checkpoints", work.id, before=1, after=3)
    assert re.search(r"<del>.*First\..*</del>.*\n.*<ins>.*Third\.", text)
    assert "less than or equal to 3" in desk.read("case-checkpoints", work.id, after=9)


def test_the_timeline_is_paged_and_gives_reasons(world, desk):
    work = world.open()
    world.refuse(work.propose())
    for _ in range(50):
        work.checkpoint()
    assert "Not owed." not in desk.read("case-timeline", work.id)
    older = desk.read("case-timeline", work.id, page=2)
    assert "reviewer refused “refund”." in older
    assert "Not owed." in older


def test_every_event_that_an_action_notes_has_a_sentence():
    root = Path(cases.__file__).parent.parent
    source = "".join(
        path.read_text() for app in ("cases", "reconciliation") for path in root.glob(f"{app}/actions/*.py")
    )
    noted = set(re.findall(r'\.note\(\s*"(\w+\.\w+)"', source))
    assert len(noted) > 25
    assert noted <= SENTENCES.keys()


def test_an_event_with_no_sentence_is_still_told(db):
    empty = {"about": None, "data": {}, "record": None, "hash": "", "trace_id": None}
    event = EventView(number=1, type="seal.broken", at=clock.now(), by="ada", **empty)
    assert sentence(event) == "Seal broken, by ada."


def test_an_imported_case_says_that_it_is_history(desk, tmp_path):
    call = {"id": "1", "type": "function", "function": {"name": "cancel_order", "arguments": '{"order_id": "7"}'}}
    run = [{"role": "user", "content": "Cancel order 7."}, {"role": "assistant", "tool_calls": [call]}]
    (tmp_path / "run.json").write_text(json.dumps({"messages": run}))
    call_command("import_transcripts", str(tmp_path / "run.json"), "--workflow", "shop")
    case = Case.objects.get()
    text = desk.read("case", case.pk)
    assert "imported from a transcript" in text
    assert "The agent called cancel_order." in desk.read("case-timeline", case.pk)
    assert "Reopen" not in text
    desk.do("reconcile", case.attempts.get().pk, finding="happened", evidence="The order is cancelled.")
    assert "This case is history, and nothing waits on anyone." in desk.read("case", case.pk)
