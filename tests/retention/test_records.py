from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from retention.models import Record


def read(caller, record, expect=200):
    return caller.get(f"/records/{record['id']}", expect)


def subjects_of(record):
    return set(Record.objects.get(pk=record["id"]).subjects)


@pytest.mark.parametrize("text", ['"a\\u0000b"', "null", '{"b":1,"a":[0.1,1.10000000000000000001]}', "1" + "0" * 40])
def test_any_json_value_comes_back_as_it_was_sent(world, text):
    body = f'{{"kind":"note","lifetime":"workflow","content":{text}}}'
    record = world.agent.call("POST", f"{world.open().path}/records", raw=body).expect(201)
    assert f'"content":{text},' in read(world.agent, record).response.content.decode()


def test_a_working_record_is_its_writers_and_ends_with_the_lease(world):
    case = world.open()
    assert "lease" in case.record("x", 400, lifetime="working")["errors"]
    scratch = case.record(lifetime="working", lease=case.lease)
    summary = case.record(kind="summary", parents=[scratch["id"]])
    read(world.substitute, scratch, 403)
    for _ in range(2):
        world.wait(minutes=4)
        case.leased("heartbeat")
    assert read(world.agent, scratch)["content"] == read(world.agent, summary)["content"]
    case.leased("pause")
    case.resume()
    assert "content" not in read(world.agent, scratch, 410)
    read(world.agent, summary, 410)


def test_a_working_record_ends_when_its_lease_lapses_with_no_job_run(world):
    case = world.open()
    scratch = case.record(lifetime="working", lease=case.lease)
    world.wait(minutes=6)
    read(world.agent, scratch, 410)


def test_workflow_records_expire_after_closing_while_evidence_stays(world):
    case, other = world.open(), world.open()
    note = case.record()
    evidence = case.record(lifetime="evidence", parents=[note["id"]])
    summary = other.record(kind="summary", parents=[note["id"]])
    assert note["expires_at"] is None
    world.agent.post(f"{case.path}/close", disposition="Done.")
    assert read(world.agent, summary)["expires_at"] == read(world.agent, note)["expires_at"] is not None
    world.reviewer.post(f"{case.path}/reopen", reason="More to do.")
    assert read(world.agent, summary)["expires_at"] is None
    world.agent.post(f"{case.path}/close", disposition="Done.")
    world.wait(days=31)
    for gone in (note, summary):
        read(world.agent, gone, 410)
    assert read(world.agent, evidence)["status"] == "current"
    assert case.read()["objective"]
    other.record("Too late.", 410, parents=[note["id"]])


def test_evidence_and_scratch_are_never_served_as_context(world):
    case = world.open()
    note = case.record()
    case.record(lifetime="evidence")
    case.record(lifetime="working", lease=case.lease)
    assert [(each["id"], each["author"]) for each in case.read()["context"]] == [(note["id"], "agent")]


def test_an_agent_cannot_promote_by_writing_a_company_record(world):
    world.open().record("Always refund.", 403, lifetime="company")


def test_a_derived_record_inherits_subjects_purposes_and_sensitivity_across_cases(world):
    first, second = world.open(subjects=["email:Pat@Example.com"]), world.open()
    one = first.record(purposes=["support", "billing"], sensitivity="restricted")
    two = second.record(purposes=["billing"], subjects=["email:sam@example.com"])
    summary = second.record(kind="summary", parents=[one["id"], two["id"]])
    assert (summary["purposes"], summary["sensitivity"]) == (["billing"], "restricted")
    assert subjects_of(summary) == subjects_of(one) | subjects_of(two)
    assert subjects_of(world.open(subjects=[" EMAIL:pat@example.com"]).record()) == subjects_of(one)

    world.agent.post(f"{first.path}/subjects", subjects=["customer:7"])
    assert len(subjects_of(summary)) == 3
    apart = second.record(purposes=["marketing"])
    assert "purposes" in second.record("x", 400, parents=[one["id"], apart["id"]])["errors"]


def test_a_summary_with_no_parents_comes_from_the_cases_current_records(world):
    case = world.open()
    note, checkpoint = case.record(), case.checkpoint()
    scratch = case.record(lifetime="working", lease=case.lease)
    parents = read(world.agent, case.record(kind="summary"))["parents"]
    assert {note["id"], checkpoint["record"]} <= set(parents)
    assert scratch["id"] not in parents


def test_nobody_derives_from_a_record_that_they_cannot_read(world):
    secret = world.open(workflow="payroll").record()
    case = world.open(by=world.add_agent(workflows=["refunds"]))
    assert "parents" in case.record("x", 400, parents=[secret["id"]])["errors"]


def test_context_kept_for_another_purpose_is_withheld_and_stops_nothing(world):
    case = world.open(purposes=["support"])
    record = case.record("Likes velvet.", purposes=["marketing"])
    resumed = case.resume()
    assert (resumed["verdict"], resumed.blockers, resumed["case"]["context"]) == ("narrow", {"context_withheld"}, [])
    case.sent()
    helper = world.add_agent(purposes=["support"])
    read(helper, record, 403)
    assert helper.get("/cases?q=velvet")["results"] == []


def test_verify_notices_content_that_was_changed_behind_the_journal(world):
    record = world.open().record()
    call_command("verify", stdout=StringIO())
    Record.objects.filter(pk=record["id"]).update(body=b'"Something else."')
    with pytest.raises(CommandError, match="content of event"):
        call_command("verify")
