import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from casekeep.dashboard.inbox import contents, front, listing, polling
from cases.actions import todos
from cases.actions.history import PastRun, PastWrite, record_run
from cases.models import Attempt
from cases.rules.inputs import NewCase, NewCheckpoint
from cases.rules.vocabulary import Result
from core.actions.actors import Access, change_access, set_active
from core.db import clock
from retention.queries.access import Reader
from tests.support.pages import PageClient

MARKUP = "<img src=x onerror=alert(1)>"


def inbox(caller):
    todos.catch_up()
    sections = contents.load_inbox(front.Front(Reader(caller.actor, clock.now())))
    return {each.section.key: [item for item, _ in each.items] for each in sections}


def signed_in(caller):
    client = PageClient()
    client.force_login(caller.actor)
    return client


def disagree(work, key="cause"):
    for text in ("The release.", "The provider."):
        work.checkpoint(findings=[{"key": key, "text": text}])


def imported(*results, flagged=False):
    same = {"action": "book", "subject": "trip", "description": "Book it.", "arguments": {}, "response": None}
    writes = [
        PastWrite(**same, result=result, correlation_id=None, possible_duplicate=flagged and position > 0)
        for position, result in enumerate(results)
    ]
    case, checkpoint = NewCase(workflow="travel", objective="Book a trip."), NewCheckpoint(state="imported")
    return record_run(run=PastRun(case=case, checkpoint=checkpoint, writes=writes), trust_receipts=False, by=None)


def one_of_everything(world, name):
    work = world.open("a", "b", "c", objective=name, conversation=name)
    work.sent("accepted", "a", subject=f"{name} a")
    work.sent("no_response", "b", subject=f"{name} b")
    work.propose("c", subject=name, action=name)
    work.checkpoint(next_review_at=world.later(minutes=1))
    disagree(work, name)
    imported(Result.NO_RESPONSE, Result.ACCEPTED, flagged=True)
    world.wait(hours=2)


def test_an_approval_waits_until_it_is_given_and_returns_when_it_expires(world):
    proposal = world.open().propose()
    assert [(item.about, item.status) for item in inbox(world.reviewer)["approvals"]] == [("order-1", "Pending")]
    world.approve(proposal)
    assert inbox(world.reviewer) == {}
    world.wait(hours=25)
    assert inbox(world.reviewer)["approvals"][0].status == "Approval expired"
    world.refuse(proposal)
    assert inbox(world.reviewer) == {}


def test_nobody_is_asked_to_approve_their_own_agents_proposal(world):
    world.open(by=world.add_agent(operator=world.reviewer.actor)).propose()
    assert inbox(world.reviewer) == {}
    assert list(inbox(world.add_person())) == ["approvals"]


def test_a_second_approval_is_asked_of_others_unless_the_rule_has_changed(world):
    rule = {"approvals": 2, "group": "finance"}
    world.policy(actions={"refund": rule})
    world.add_person(groups=["finance"])
    world.approve(world.open().propose())
    assert inbox(world.add_person())["approvals"][0].notes == ["Needs the finance group", "Approved by reviewer"]
    world.policy(actions={"refund": rule, "other": {}})
    assert inbox(world.reviewer) == {}
    world.policy(actions={"refund": rule | {"approval_ttl": "PT1H"}})
    assert list(inbox(world.reviewer)) == ["approvals"]


def test_only_the_approval_that_ran_out_is_asked_for_again(world):
    world.policy(actions={"refund": {"approvals": 2}})
    proposal, hasty = world.open().propose(), world.add_person()
    world.approve(proposal)
    world.approve(proposal, by=hasty, expires_at=world.later(hours=1))
    world.wait(hours=2)
    assert (list(inbox(hasty)), inbox(world.reviewer)) == (["approvals"], {})


def test_a_repeat_comes_back_to_its_approver(world):
    world.verify(world.open().sent("accepted"), True)
    world.open().approved()
    assert list(inbox(world.reviewer)) == ["approvals"]


def test_silence_is_unknown_with_no_job_and_offers_no_second_approval(world):
    attempt = world.open().sent()
    assert inbox(world.reviewer) == {}
    world.wait(days=2)
    assert {key: items[0].button for key, items in inbox(world.reviewer).items()} == {"unknown": "Reconcile"}
    world.verify(attempt, False)
    assert list(inbox(world.reviewer)) == ["approvals"]


def test_a_receipt_that_nobody_verifies_surfaces_after_an_hour(world):
    world.open().sent("accepted")
    assert inbox(world.reviewer) == {}
    world.wait(minutes=61)
    assert list(inbox(world.reviewer)) == ["unverified"]


def test_disputes_come_first_then_deadlines_then_imported_history(world):
    imported(Result.NO_RESPONSE)
    world.open().sent("no_response", subject="no deadline")
    world.open(deadline=world.later(days=1)).sent("no_response", subject="due")
    disputed = world.open().sent("accepted", subject="disputed")
    world.wait(minutes=5)
    world.verify(disputed, False)
    assert [item.about for item in inbox(world.reviewer)["unknown"]] == ["disputed", "due", "no deadline", "trip"]


def test_a_duplicate_flag_is_dismissed_with_a_reason_that_the_journal_keeps(world):
    imported(Result.ACCEPTED)
    case = imported(Result.NO_RESPONSE, Result.ACCEPTED, flagged=True)
    world.wait(days=1)
    waiting, client = inbox(world.reviewer), signed_in(world.reviewer)
    assert list(waiting) == ["unknown", "duplicates"]
    url = waiting["duplicates"][0].url
    assert signed_in(world.manager).post(url, {"reason": "Fine."}).status_code == 403
    assert signed_in(world.add_person(workflows=["other"])).post(url, {"reason": "Fine."}).status_code == 404
    assert "required" in client.post(url, {"reason": " "}).text

    assert client.post(url, {"reason": "One booking exists."}).status_code == 302
    assert list(inbox(world.reviewer)) == ["unknown"]
    assert world.reviewer.get(f"/cases/{case.pk}/events")["results"][-1]["type"] == "attempt.duplicate_flag_dismissed"
    assert set(Attempt.objects.filter(case=case).values_list("status", flat=True)) == {"unknown", "acknowledged"}
    assert "dismissed it already" in client.post(url, {"reason": "Again."}).text


@pytest.mark.parametrize(
    "access",
    [
        None,
        Access(roles=["manager"]),
        *(Access(roles=["reviewer"], **{x: ["other"]}) for x in ("workflows", "purposes")),
    ],
)
def test_a_conflict_is_its_owners_until_they_cannot_review(world, access):
    owner = world.add_person("owner", workflows=["refunds"], purposes=["support"])
    disagree(world.open(owner="owner", purposes=["support"]))
    assert (list(inbox(owner)), inbox(world.reviewer)) == (["conflicts"], {})
    if access:
        change_access(actor=owner.actor, access=access, by=None)
    else:
        set_active(actor=owner.actor, active=False, by=None)
    assert list(inbox(world.reviewer)) == ["conflicts", "escalations"]


def test_markup_stays_text_and_other_workflows_stay_hidden(world):
    one_of_everything(world, MARKUP)
    assert len(inbox(world.reviewer)) == 6
    for url in ("/inbox/", "/cases/", "/conversations/"):
        text = signed_in(world.reviewer).get(url).text
        assert "&lt;img src=x" in text
        assert "<img src=x" not in text.lower()
    assert "Nothing needs you" in signed_in(world.add_person(workflows=["other"])).get("/inbox/").text


def test_query_counts_do_not_grow_with_the_number_of_cases(world):
    def counts():
        world.run("inbox")
        for url in ("/inbox/", "/cases/", "/cases/?q=lamp&attention=needed", "/conversations/"):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            yield len(queries)

    client = signed_in(world.reviewer)
    one_of_everything(world, "lamp")
    few = list(counts())
    for number in range(3):
        one_of_everything(world, f"lamp {number}")
    assert list(counts()) == few


def test_a_count_stops_at_a_bound_and_leads_to_all_its_rows(world, monkeypatch):
    monkeypatch.setattr(contents, "PREVIEW_ROWS", 1)
    monkeypatch.setattr(front, "MAX_COUNT", 2)
    monkeypatch.setattr(listing, "PER_PAGE", 2)
    for number in range(3):
        world.open().propose(subject=f"order-{number}")
    client = signed_in(world.reviewer)
    assert "See all 2+ approvals" in client.get("/inbox/").text
    pages = [client.get(f"/inbox/?section=approvals&page={page}").text for page in ("nonsense", 2)]
    assert [re.findall(r"order-\d", page) for page in pages] == [["order-0", "order-1"], ["order-2"]]
    assert client.get("/inbox/?section=nonsense").status_code == 404


def test_an_unchanged_inbox_is_neither_drawn_nor_sent_again(world, monkeypatch):
    monkeypatch.setattr(polling, "REDRAW_SECONDS", 10**9)
    client = signed_in(world.reviewer)
    headers = {"HX-Request": "true", "Inbox-Version": client.get("/inbox/").context["version"]}
    assert client.get("/inbox/", headers=headers).status_code == 204
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/inbox/", headers=headers).status_code == 204
    assert not [query for query in queries if "cases_todo" in str(query["sql"])]
    assert len(queries) <= 8
    world.open().propose()
    assert "order-1" in client.get("/inbox/", headers=headers).text


def test_each_role_opens_on_its_own_work(world):
    opens = {role: signed_in(getattr(world, role)).get("/")["Location"] for role in ("reviewer", "manager", "privacy")}
    assert opens == {"reviewer": "/inbox/", "manager": "/metrics/now/", "privacy": "/privacy/requests/"}
    assert signed_in(world.admin).get("/")["Location"] == "/admin/"
    assert "/api/v1/sources" in signed_in(world.source).get("/", follow=True).text
    for url in ("/cases/", "/conversations/"):
        assert signed_in(world.admin).get(url).status_code == 403
