"""A blocker on evidence stands until a worker has dealt with it by name, or been served the change."""

import pytest

from cases.actions import citations

A, B = {"uri": "crm://a", "version": "1"}, {"uri": "crm://b", "version": "1"}
ADDRESS = {"address": "12 Elm Road"}


def correct(world, record, content="Ship to 21 Elm Road.", how="correct"):
    return world.reviewer.post(f"/records/{record['id']}/{how}", content=content, reason="A typo.")


def blockers(work):
    """As a reviewer reads them, so that nothing is served to the worker."""
    return work.read(work.world.reviewer).blockers - {"lease_held"}


@pytest.mark.parametrize("later", [[B], [], None])
def test_a_changed_source_blocks_although_a_checkpoint_leaves_it_out(world, later):
    work = world.open()
    work.checkpoint(sources=[A, B])
    proposal = work.approved()
    world.source.post("/sources", **A | {"version": "2"})
    checkpoint = work.checkpoint(sources=later)
    assert work.dispatch(proposal, 409).blockers == {"source_changed"}
    assert work.worker.get(f"{work.path}/checkpoints/{checkpoint['number']}")["sources"] == later
    work.checkpoint(sources=[A | {"version": "2"}])
    assert {each["uri"]: each["version"] for each in work.read()["sources"]} == {"crm://a": "2", "crm://b": "1"}
    work.dispatch(proposal)


def test_carrying_a_source_over_does_not_make_it_fresh(world):
    work = world.open()
    work.checkpoint(sources=[A | {"max_age": "PT3M"}])
    for _ in range(2):
        world.wait(minutes=2)
        work.checkpoint(sources=[B])
    assert blockers(work) == {"source_stale"}


def test_dropping_a_changed_source_sends_its_approvals_back(world):
    work = world.open()
    work.checkpoint(sources=[A, B])
    proposal = work.approved()
    world.source.post("/sources", **A | {"version": "2"})
    assert "drop_sources.0.reason" in work.checkpoint(400, drop_sources=[{"uri": A["uri"]}])["errors"]
    work.checkpoint(drop_sources=[{"uri": A["uri"], "reason": "It is about another order."}])
    assert work.dispatch(proposal, 409).blockers == {"approval_revoked"}
    world.approve(proposal)
    work.dispatch(proposal)


def test_dropping_an_unchanged_source_keeps_the_approval(world):
    work = world.open()
    work.checkpoint(sources=[A])
    proposal = work.approved()
    dropped = [{"uri": A["uri"], "reason": "Not needed."}]
    assert "drop_sources" in work.checkpoint(400, sources=[A], drop_sources=dropped)["errors"]
    work.checkpoint(drop_sources=dropped)
    assert work.read()["sources"] == []
    work.dispatch(proposal)


def test_a_case_cites_a_bounded_number_of_sources(world, monkeypatch):
    monkeypatch.setattr(citations, "MAX_SOURCES", 1)
    work = world.open()
    work.checkpoint(sources=[A])
    assert "drop_sources" in work.checkpoint(400, sources=[B])["errors"]["sources"][0]


def test_erasing_a_checkpoint_reaches_the_sources_carried_over_from_it(world):
    work = world.open()
    first = work.checkpoint(sources=[A])
    work.checkpoint(sources=[B])
    world.privacy.post(f"/records/{first['record']}/redact", reason="It names someone.")
    assert "crm://a" not in str(work.read())


def test_a_changed_target_blocks_until_its_version_is_cited(world):
    world.source.post("/sources", **A)
    work = world.open(target=A["uri"])
    world.source.post("/sources", **A | {"version": "2"})
    work.checkpoint()
    assert blockers(work) == {"target_changed"}
    work.checkpoint(sources=[A | {"version": "2"}])
    assert blockers(work) == set()


@pytest.mark.parametrize("how", ["correct", "supersede"])
@pytest.mark.parametrize("serve", ["resume", "case", "record"])
def test_a_changed_record_blocks_until_the_worker_is_served_the_new_version(world, how, serve):
    work = world.open()
    note = work.record("Ship to 12 Elm Road.")
    work.checkpoint(records=[note["id"]])
    new = correct(world, note, how=how)
    world.substitute.get(f"/records/{new['id']}")
    work.checkpoint()
    blocker, _ = work.read(world.reviewer)["blockers"]
    assert blocker["code"].startswith("record_") and f"/records/{new['id']}" in blocker["remedy"]

    {"resume": work.resume, "case": work.read, "record": lambda: work.worker.get(f"/records/{new['id']}")}[serve]()
    assert blockers(work) == {blocker["code"]}
    work.checkpoint()
    assert blockers(work) == set()


def test_a_resume_that_does_not_serve_the_new_version_clears_nothing(world):
    work, note = world.open(), world.open().record("Ship to 12 Elm Road.")
    work.checkpoint(records=[note["id"]])
    new = correct(world, note)
    work.resume()
    work.checkpoint()
    assert blockers(work) == {"record_corrected"}
    work.worker.get(f"/records/{new['id']}")
    work.checkpoint()
    assert blockers(work) == set()


def test_an_erased_record_blocks_until_the_worker_has_read_the_case_again(world):
    work = world.open()
    world.privacy.post(f"/records/{work.record()['id']}/redact", reason="It names someone.")
    work.checkpoint()
    assert blockers(work) == {"record_erased"}
    work.resume()
    work.checkpoint()
    assert blockers(work) == set()


@pytest.mark.parametrize(
    ("how", "cited", "arguments"),
    [("correct", True, {}), ("correct", False, ADDRESS), ("supersede", False, {"to": ["Pat, ship to 12 ELM ROAD"]})],
)
def test_a_proposal_that_used_what_was_replaced_needs_a_new_approval(world, how, cited, arguments):
    work = world.open()
    note = work.record("Ship to 12 Elm Road.")
    work.checkpoint(records=[note["id"]] if cited else [])
    proposal = work.approved(arguments=arguments)
    correct(world, note, how=how)
    work.resume()
    work.checkpoint()
    assert work.dispatch(proposal, 409).blockers == {"record_corrected"}
    world.approve(proposal, 400, amount="1.00")
    again = work.propose(arguments=arguments)
    assert (again["revision"], work.dispatch(again, 409).blockers) == (2, {"approval_pending"})


def test_a_correction_that_a_proposal_never_used_keeps_its_approval(world):
    work = world.open()
    note = work.record({"address": "12 Elm Road", "mood": "Angy."})
    proposal = work.approved(arguments=ADDRESS)
    correct(world, note, {"address": "12 Elm Road", "mood": "Angry."})
    work.resume()
    work.checkpoint()
    work.dispatch(proposal)


@pytest.mark.parametrize("text", ["21 Elm Road", "12 Elm Road"])
def test_a_finding_whose_source_was_corrected_is_stale_and_replaceable(world, text):
    work = world.open()
    note = work.record("Ship to 12 Elm Road.")
    work.checkpoint(records=[note["id"]], findings=[{"key": "address", "text": "12 Elm Road"}])
    correct(world, note)
    assert [each["status"] for each in work.resume()["case"]["findings"]] == ["stale"]
    work.checkpoint(findings=[{"key": "address", "text": text}])
    case = work.read()
    assert [(each["status"], each["text"]) for each in case["findings"]] == [
        ("revised", "12 Elm Road"),
        ("accepted", text),
    ]
    assert (case["conflicts"], case["blockers"]) == ([], [])


def test_a_decided_conflict_keeps_its_winner_when_the_key_is_disputed_again(world):
    work = world.open()
    for text in ("The release.", "The provider."):
        work.checkpoint(findings=[{"key": "cause", "text": text}])
    world.reviewer.post(f"/conflicts/{work.read()['conflicts'][0]['id']}/decide", decision="later", reason="Logs.")
    work.checkpoint(conflicts=[{"key": "cause", "text": "It may be DNS.", "readings": ["DNS."]}])
    first, second = ({x["text"]: x["status"] for x in each["readings"]} for each in work.read()["conflicts"])
    assert first == {"The release.": "overruled", "The provider.": "accepted"}
    assert second == {"The provider.": "challenged", "DNS.": "contested"}
