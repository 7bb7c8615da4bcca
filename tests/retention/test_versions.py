from tests.retention.test_erasure import PAT, is_kept, read


def change(world, verb, record, expect=201, **body):
    return world.privacy.post(f"/records/{record['id']}/{verb}", expect, reason="It had to change.", **body)


def chain(world, length):
    """A note, then summaries of summaries, each in a case of its own."""
    cases = [world.open() for _ in range(length)]
    records = [cases[0].record("Lives in Leeds.")]
    for case in cases[1:]:
        records.append(case.record(kind="summary", parents=[records[-1]["id"]]))
    return cases, records


def test_a_correction_makes_a_version_and_stales_descendants_to_any_depth(world):
    cases, records = chain(world, 8)
    impact = world.reviewer.get(f"/records/{records[0]['id']}/impact")
    assert (impact["records"], set(impact["cases"])) == ([each["id"] for each in records[1:]], {c.id for c in cases})
    new = change(world, "correct", records[0], content="Lives in York.")
    world.run("propagation")
    assert [read(world, each)["status"] for each in [new, *records]] == ["current", "corrected", *["stale"] * 7]
    assert (cases[-1].read().blockers, cases[-1].read()["context"]) == ({"record_corrected"}, [])
    assert change(world, "correct", records[0], 409, content="x")["code"] == "stale_revision"

    rebuilt = change(world, "supersede", records[1], content="In York.")
    assert (rebuilt["status"], rebuilt["parents"]) == ("current", [new["id"]])
    assert cases[1].checkpoint(409, records=[records[1]["id"]]).blockers == {"record_superseded"}
    for version in (new, rebuilt):
        world.agent.get(f"/records/{version['id']}")
    cases[1].checkpoint(records=[rebuilt["id"]])
    assert cases[1].read()["verdict"] == "continue"


def test_supersession_stales_nothing_but_cases_that_cite_it_must_refresh(world):
    cases, (note, summary) = chain(world, 2)
    new = change(world, "supersede", note, content="Has moved.")
    assert read(world, summary)["status"] == "current"
    assert [each["id"] for each in cases[0].read()["context"]] == [new["id"]]
    assert cases[1].read().blockers == {"record_superseded"}


def test_correcting_a_proposals_record_never_changes_what_is_sent(world):
    case = world.open()
    proposal = case.approved()
    change(world, "correct", {"id": proposal["record"]}, content={"subject": "order-2", "arguments": {}})
    case.checkpoint()
    assert case.dispatch(proposal, 409).blockers == {"record_corrected"}


def test_redaction_reaches_every_version_and_descendant(world):
    cases, (note, summary) = chain(world, 2)
    new = change(world, "correct", note, content="Lives in York.")
    bystander = cases[0].record()
    change(world, "redact", new, 200)
    read(world, summary, 410)
    world.run("propagation")
    assert [is_kept(each) for each in (note, new, summary, bystander)] == [False, False, False, True]


def test_erasure_reaches_earlier_versions_of_a_record_that_names_its_subject_only_later(world):
    cases, (note, summary) = chain(world, 2)
    bystander, theirs = cases[0].record(), world.open(subjects=[PAT]).record()
    new = change(world, "supersede", note, content="Pat lives in Leeds.", parents=[theirs["id"]])
    request = world.request("erasure", PAT)
    read(world, note, 410)
    world.run("propagation")
    assert world.privacy.get(request)["status"] == "done"
    assert [is_kept(each) for each in (note, new, summary, bystander)] == [False, False, False, True]


def test_a_promoted_record_outlives_its_parent_and_still_follows_its_erasure(world):
    cases, (note, summary) = chain(world, 2)
    assert change(world, "promote", summary, 200, retention_class="company")["lifetime"] == "company"
    for case in cases:
        world.agent.post(f"{case.path}/close", disposition="Done.")
    world.wait(days=31)
    world.run("expiry")
    assert (is_kept(note), read(world, summary)["status"]) == (False, "current")
    change(world, "redact", note, 200)
    read(world, summary, 410)


def test_an_event_starts_a_period_and_changing_the_class_moves_it(world):
    rule = {"name": "Contracts", "period": "P1M", "trigger": "event", "action": "erase", "reason": "Claims."}
    world.privacy.post("/retention-classes", code="contract", **rule)
    case = world.open()
    record = case.record(retention_class="contract")
    summary = case.record(kind="summary", parents=[record["id"]])
    assert record["expires_at"] is None
    world.privacy.post("/retention-events", retention_class="contract", case=case.id, at=world.later(days=-20))
    assert world.later(days=7) < read(world, summary)["expires_at"] < world.later(days=12)
    world.privacy.put("/retention-classes/contract", **rule | {"period": "P10D"})
    read(world, summary, 410)


def test_redacting_a_proposal_reaches_the_receipts_that_echo_it(world):
    case = world.open()
    attempt = case.sent(subject="a private order")
    case.report(attempt, "accepted", receipt={"echo": "a private order"})
    change(world, "redact", {"id": case.outcome()["proposal"]["record"]}, 200)
    verified = world.verify(attempt, True, observed={"subject": "a private order"})
    assert verified["status"] == "succeeded"
    assert "private order" not in str(verified)
