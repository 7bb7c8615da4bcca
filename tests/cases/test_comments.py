"""Comments are for people only, and a mention reaches only those who may read the case."""

import pytest

from casekeep.api import GROUPS
from cases.rules.mentions import mentioned_in, mentions_others
from tests.casekeep.integrations.mcp.test_serving import call
from tests.cases.test_questions import PAT, inbox
from tests.support.routes import PARAMETER, fill
from tests.support.world import Caller

ASIDE = "zqaside"


def comment(caller, case, text=ASIDE, expect=201):
    return caller.post(f"{case.path}/comments", expect, text=text)


def test_no_route_serves_an_agent_a_comment_its_correction_or_the_reason(world):
    case = world.open()
    first = comment(world.reviewer, case)["record"]
    changed = {"content": {"text": f"{ASIDE} again"}, "reason": f"{ASIDE} was unclear"}
    second = world.reviewer.post(f"/records/{first}/correct", **changed)["id"]
    world.reviewer.post(f"/records/{second}/promote", retention_class="company", reason=ASIDE)
    records = {each["record"] for each in world.agent.get(f"{case.path}/events")["results"]} - {None}
    for_case = world.reviewer.post(f"{case.path}/tokens", expires_at=world.later(hours=1))["token"]
    reads = [each.path for group in GROUPS for each in group.endpoints if each.method == "GET"]
    things = [{"case_id": case.id, "record_id": record} for record in records]
    paths = {fill(path, each) for path in reads for each in things if set(PARAMETER.findall(path)) <= each.keys()}
    paths |= {f"{case.path}/records?{query}" for query in ("kind=comment", "kind=reason")}

    shown_to_people = {path for path in paths if ASIDE in str(world.reviewer.call("GET", path))}

    assert {f"/records/{first}", f"/records/{second}", f"{case.path}/export"} < shown_to_people
    assert f"{case.path}/brief" not in shown_to_people
    assert world.reviewer.get(f"/cases?q={ASIDE}")["results"]
    for worker in (world.agent, Caller(world.reviewer.actor, for_case)):
        assert [path for path in paths if ASIDE in str(worker.call("GET", path))] == []
        assert not worker.call("GET", f"/cases?q={ASIDE}").get("results")
        assert not worker.get(f"{case.path}/records?kind=comment&q={ASIDE}")["results"]
        comment(worker, case, expect=403)
    resumed = case.resume()
    assert ASIDE not in str(resumed)
    assert (resumed["verdict"], resumed["case"]["context_omitted"]) == ("continue", 0)


def test_a_model_gets_no_comment_over_mcp_even_with_a_persons_token(world):
    case = world.open()
    record = comment(world.reviewer, case)["record"]
    for caller in (world.agent, world.reviewer):
        assert call(caller, "read_record", record_id=record)["status"] == 403
        assert call(caller, "find_records", case_id=case.id, kind="comment")["results"] == []
        assert call(caller, "find_cases", q=ASIDE)["results"] == []


def test_nothing_that_agents_read_can_rest_on_a_comment(world):
    case = world.open(by=world.reviewer)
    record = comment(world.reviewer, case)["record"]
    assert "for people only" in str(case.record("So.", 400, kind="summary", parents=[record])["errors"])
    assert "records" in case.checkpoint(400, records=[record])["errors"]
    summary = case.record("So.", kind="summary")["id"]
    assert record not in world.agent.get(f"/records/{summary}")["parents"]
    world.privacy.post(f"/records/{record}/redact", reason="Too personal.")
    assert case.read()["verdict"] == "continue"


def test_a_workers_own_record_of_the_kind_comment_is_still_served(world):
    case = world.open()
    case.record("From the ticket.", kind="comment")
    assert case.read(by=world.substitute)["context"][0]["content"] == "From the ticket."


def test_a_mention_reaches_only_colleagues_who_may_read_the_case(world, client):
    case, outsider = world.open(), world.add_person("outsider", workflows=["other"])
    told = [world.add_person("Pat Lee"), world.manager, world.privacy]
    text = f"@pat lee @manager, @privacy @outsider @{world.admin.actor.name} @agent @reviewer {ASIDE}"

    assert sorted(comment(world.reviewer, case, text)["mentioned"]) == ["Pat Lee", "manager", "privacy"]

    assert all(ASIDE in inbox(client, each) for each in told)
    assert not any(ASIDE in inbox(client, each) for each in (outsider, world.reviewer, world.admin))
    world.manager.actor.workflows = ["other"]
    world.manager.actor.save()
    assert case.id not in inbox(client, world.manager)


def test_an_erased_comment_leaves_the_inbox_and_its_case_takes_no_more(world, client):
    case = world.open(subjects=[PAT])
    comment(world.reviewer, case, f"@{world.manager.actor.name} {ASIDE}")
    world.request("erasure", PAT)
    assert f"{case.path}/discussion/" not in inbox(client, world.manager)
    assert world.reviewer.get(f"{case.path}/comments")["results"][0]["text"] is None
    comment(world.reviewer, case, expect=410)


def test_commenting_is_not_work_on_the_case(world):
    case = world.open()
    before = case.read()["active_at"]
    comment(world.manager, case)
    assert case.read()["active_at"] == before


@pytest.mark.parametrize(
    ("text", "found", "others"),
    [
        ("@pat.", ["pat"], False),
        ("(@PAT) and @pat", ["pat"], False),
        ("@pat.lee, @pat", ["pat.lee", "pat"], False),
        ("@patrick @pat-x", [], True),
        ("Write to lee@pat, 3 @ 5", [], False),
        ("@a+b@example.com?", ["a+b@example.com"], False),
    ],
)
def test_a_mention_is_a_whole_name_after_an_at_sign(text, found, others):
    names = ["pat", "pat.lee", "a+b@example.com"]
    assert (mentioned_in(text, names), mentions_others(text, names)) == (found, others)
