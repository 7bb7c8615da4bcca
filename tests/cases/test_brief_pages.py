"""The brief on the pages, and the waits and undos that a person acts on from it."""

import re
from datetime import timedelta
from html import unescape

from django.urls import reverse

from core.db import clock
from tests.cases.test_handoffs import offer, owned

NO_MONEY = {"amount": None, "currency": None}


def brief_on(text):
    return unescape(re.search(r'aria-labelledby="brief">(.*?)</section>', text, re.DOTALL)[1])


def in_days(days):
    return f"{clock.now() + timedelta(days=days):%Y-%m-%dT%H:%M}"


def traced(world):
    """A case whose verified trace can be undone."""
    free = {"kind": "write", "approvals": 0}
    world.policy(actions={"trace": free | {"undo": "untrace"}, "untrace": free})
    work = world.open("trace")
    proposal = work.propose("trace", action="trace", **NO_MONEY)
    world.verify(work.report(work.dispatch(proposal), "accepted"), True)
    return work


def test_the_case_and_handoff_pages_show_all_that_an_agent_is_given(world, desk):
    world.add_person("oncoming")
    work = owned(world)
    work.record("Never restart the primary.", pinned=True)
    work.checkpoint(summary="It is us.", findings=[{"key": "cause", "text": "Our pool."}], decisions=["Hold."])
    work.checkpoint(open_questions=["Since when?"], findings=[{"key": "cause", "text": "Their region."}])
    [handoff] = offer(world, work, note="Watch the bank.")["handoffs"]
    lines = world.agent.get(f"{work.path}/brief")["text"].splitlines()
    given = [line[2:].lstrip() for line in lines if line.startswith(("> ", "## "))]
    assert {"Never restart the primary.", "Since when?", "Watch the bank.", "It is us.", "Hold."} <= set(given)
    for page in (desk.read("case", work.id), desk.read("handoff", handoff["id"])):
        shown = brief_on(page)
        assert [words for words in given if words not in shown] == []
        assert re.search(r"Challenged</span>\s*Summary", shown)
        assert "Decide the conflict" in shown


def test_a_record_of_json_is_a_click_away_and_one_of_words_is_shown(world, desk):
    work = world.open()
    work.record([{"role": "user", "content": "It leaks."}])
    work.record("The depot has it.")
    shown = brief_on(desk.read("case", work.id))
    [folded] = re.findall(r"<details.*?</details>", shown)
    assert "It leaks." in folded and "The depot has it." in shown.replace(folded, "")


def test_the_brief_links_to_what_it_leaves_out(world, desk):
    work = world.open()
    for number in range(40):
        work.record(f"{number} " + "log " * 200)
    assert re.search(r"Left out: \d+ records", brief_on(desk.read("case", work.id)))


def test_a_prohibited_proposal_offers_no_approval(world, desk):
    work = world.open()
    proposal = work.propose()
    page = desk.open("review-proposal", proposal["id"])
    assert 'value="approve"' in page.text
    work.checkpoint(prohibited_actions=["refund"])
    text = desk.read("review-proposal", proposal["id"])
    assert "This case prohibits refund." in text
    assert not re.search('value="(approve|less)"', text) and 'value="refuse"' in text
    desk.do("review-proposal", proposal["id"], decision="approve")
    assert work.outcome()["proposal"]["approvals"] == []


def test_a_person_starts_extends_and_ends_a_wait(world, desk):
    work = world.open()
    desk.do("by-hand", work.id)
    assert "future" in desk.do("wait-by-hand", work.id, description="The provider.", until=in_days(-2)).text
    desk.do("wait-by-hand", work.id, description="The provider.", until=in_days(2))
    [wait] = work.read()["waits"]
    assert reverse("end-wait", args=[wait["id"]]) in brief_on(desk.read("case", work.id))
    desk.do("extend-wait", wait["id"], until=in_days(5))
    assert [(each["id"], each["until"] > wait["until"]) for each in work.read()["waits"]] == [(wait["id"], True)]
    desk.client.post(reverse("hand-back", args=[work.id]))
    ended = desk.do("end-wait", wait["id"], note="They confirmed it.").text
    assert "They confirmed it." in ended and "End the wait" not in ended
    assert "waiting" not in work.read().blockers
    assert "already ended" in desk.do("end-wait", wait["id"], note="Again.").text


def test_closing_asks_about_an_effect_that_is_not_undone(world, desk):
    work = traced(world)
    assert "Not undone" in desk.read("case", work.id)
    asked = desk.do("close-case", work.id, disposition="Over.")
    assert "“trace” is still in effect" in asked.text and "Undo them first" in asked.text
    assert work.read()["status"] == "open"
    assert "chose to leave “trace” in place" in desk.send(asked, keep_effects="on").text
    assert work.read()["status"] == "closed"


def test_a_person_undoes_an_effect_and_closing_no_longer_asks(world, desk):
    work = traced(world)
    desk.do("by-hand", work.id)
    assert "Only untrace undoes" in desk.do("undo-by-hand", work.id, "trace", action="deploy").text
    assert len(work.read()["outcomes"]) == 1
    for _ in range(2):
        assert "You proposed to undo" in desk.do("undo-by-hand", work.id, "trace").text
    desk.do("propose-by-hand", work.id, "undo-trace")
    assert [each["proposal"]["undoes"] for each in work.read()["outcomes"]] == [None, "trace"]
    desk.send(desk.do("dispatch-by-hand", work.id, "undo-trace"), result="accepted")
    world.verify(work.outcome("undo-trace")["attempt"], True)
    assert desk.open("undo-by-hand", work.id, "trace").status_code == 409
    assert "Leave these in place" not in desk.read("close-case", work.id)
    assert "You closed the case." in desk.do("close-case", work.id, disposition="Over.").text


def test_an_undo_that_was_done_outside_is_linked_to_its_effect(world, desk):
    work = traced(world)
    first = work.outcome("trace")["proposal"]
    work.leased("outcomes", key="stop", description="Stop the trace.")
    done = {"action": "untrace", "subject": first["subject"], "destination": first["destination"]}
    desk.do("record-manual-effect", work.id, "stop", **done, undoes="trace", result="accepted", evidence="Stopped.")
    assert work.outcome("stop")["proposal"]["undoes"] == "trace"
