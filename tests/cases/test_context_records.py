"""Which records and findings the next worker is served, and how far it can trust them."""

import pytest

from cases.actions import pins
from cases.queries import findings, records


def finding(key, text, **more):
    return {"key": key, "text": text, **more}


def decide(world, case, decision):
    conflict = case.read()["conflicts"][-1]
    world.reviewer.post(f"/conflicts/{conflict['id']}/decide", decision=decision, reason="The logs agree.")


def replace(world, record, verb="supersede", content="A newer note."):
    return world.reviewer.post(f"/records/{record}/{verb}", content=content, reason="Things moved on.")["id"]


def served(case, field="content", by=None):
    return [each[field] for each in case.read(by)["context"]]


def listed(case, query="", by=None):
    return (by or case.worker).get(f"{case.path}/records?{query}")["results"]


def test_a_pinned_record_outlasts_the_window_and_what_is_left_out_is_counted(world):
    case = world.open()
    case.record("Never restart the primary.", pinned=True)
    for n in range(records.MAX_RECORDS + 2):
        case.record(f"{n} {'x' * 15_000}", kind="log")
    reply = case.resume()
    read = reply["case"]
    assert (read["context"][0]["content"], read["context"][0]["pinned"]) == ("Never restart the primary.", True)
    assert (len(read["context"]), read["context_omitted"]) == (51, 2)
    assert [each["content"][:2] for each in read["context"][1:] if not each["content_omitted"]] == [
        "48",
        "49",
        "50",
        "51",
    ]
    assert len(reply.response.content) < 100_000


def test_a_pin_follows_the_records_versions_until_it_is_erased(world):
    case = world.open()
    first = case.record()["id"]
    for _ in range(2):
        assert world.agent.post(f"/records/{first}/pin")["pinned"]
    latest = replace(world, replace(world, first), "correct", "The right note.")
    assert (served(case, "id"), served(case, "pinned")) == ([latest], [True])
    assert [world.agent.get(f"/records/{id}")["successor"] for id in (first, latest)] == [latest, None]
    world.agent.post(f"/records/{first}/pin", 409)
    assert case.events().count("record.pinned") == 1
    world.privacy.post(f"/records/{first}/redact", reason="It names a neighbour.")
    assert (served(case), listed(case), case.read()["context_omitted"]) == ([], [], 0)


def test_a_pinned_record_that_goes_stale_is_served_and_marked(world):
    case = world.open()
    parent = case.record()["id"]
    case.record("Derived.", parents=[parent], pinned=True)
    replace(world, parent, "correct")
    assert served(case, "standing") == ["stale", "current"]


def test_only_a_person_unpins_what_a_person_pinned(world):
    case = world.open()
    path = f"/records/{case.record(pinned=True)['id']}"
    assert not world.substitute.post(f"{path}/unpin")["pinned"]
    world.agent.post(f"{path}/pin")
    world.reviewer.post(f"{path}/pin")
    world.agent.post(f"{path}/unpin", 403)
    world.manager.post(f"{path}/unpin", 403)
    world.add_agent(workflows=["other"]).post(f"{path}/pin", 404)
    world.reviewer.post(f"{path}/unpin")
    assert served(case, "pinned") == [False]


def test_what_cannot_be_pinned_is_refused_and_not_kept(world, monkeypatch):
    monkeypatch.setattr(pins, "MAX_PINS", 1)
    case = world.open()
    for fields in ({"lifetime": "evidence"}, {"lifetime": "working", "lease": case.lease}, {"kind": "embedding"}):
        assert list(case.record("A note.", 400, pinned=True, **fields)["errors"]) == ["pinned"]
    assert "16 KiB" in case.record("x" * 17_000, 400, pinned=True)["errors"]["pinned"][0]
    world.agent.post(f"/records/{case.checkpoint()['record']}/pin", 400)
    first = case.record(pinned=True)["id"]
    assert "Unpin" in case.record("Another.", 400, pinned=True)["errors"]["pinned"][0]
    assert [each["id"] for each in listed(case)] == [first]
    world.privacy.post(f"/records/{first}/redact", reason="It names a neighbour.")
    world.run("propagation")
    case.record("Another.", pinned=True)


def test_records_are_searched_by_kind_and_words_as_far_as_the_reader_may_read(world):
    case = world.open()
    world.open().record("A timeout in another case.")
    case.checkpoint(summary="A timeout.")
    case.leased("waits", description="For the timeout to end.", until=world.later(hours=1))
    case.record({"line": "Gateway TIMEOUT at noon"}, kind="log")
    case.record("The timeout is theirs.")
    case.record("A private timeout.", lifetime="working", lease=case.lease)
    case.record("A timeout for billing.", purposes=["billing"], pinned=True)
    other = world.add_agent(purposes=["support"])
    assert [each["kind"] for each in listed(case, "q=timeout", other)] == ["note", "log"]
    assert len(listed(case, "q=timeout")) == 4
    assert [each["content"] for each in listed(case, "kind=log&q=gate+time")] == [{"line": "Gateway TIMEOUT at noon"}]
    assert listed(case, "q=billing", other) == listed(case, "q=%27%26%00") == []
    assert "context_withheld" in case.read(other).blockers
    page = other.get(f"{case.path}/records?limit=1")
    assert [each["kind"] for each in other.get(page["next"].split("/api/v1")[1])["results"]] == ["log"]


def test_a_summary_follows_the_findings_that_it_rests_on(world):
    case = world.open()
    case.checkpoint(summary="We did it.", findings=[finding("cause", "Our deploy."), finding("scope", "Europe.")])
    for keys in (["cause"], ["scope"], []):
        case.record("In short.", kind="summary", findings=keys)

    def standings():
        assert [each["standing"] for each in reversed(listed(case))] == served(case, "standing")
        return [case.read()["summary"]["standing"], *served(case, "standing")]

    assert set(standings()) == {"current"}
    case.checkpoint(findings=[finding("cause", "The provider.")])
    assert standings() == ["challenged", "challenged", "current", "challenged"]
    decide(world, case, "later")
    assert standings() == ["overruled", "overruled", "current", "overruled"]
    assert case.read()["summary"]["findings_in_doubt"] == ["cause"]
    case.checkpoint(summary="They did it.")
    case.record("In short, again.", kind="summary")
    assert standings() == ["current", "overruled", "current", "overruled", "current"]


def test_a_summary_recovers_when_its_finding_is_upheld_and_ignores_later_findings(world):
    case = world.open()
    case.checkpoint(summary="We did it.", findings=[finding("cause", "Our deploy.")])
    case.checkpoint(findings=[finding("cause", "The provider.")])
    decide(world, case, "earlier")
    case.checkpoint(findings=[finding("scope", "Europe."), finding("scope", "Asia.")])
    assert case.read()["summary"]["standing"] == "current"


def test_a_revised_or_corrected_finding_makes_earlier_summaries_stale(world):
    case = world.open()
    case.checkpoint(summary="It is 40.", findings=[finding("total", "40")])
    case.checkpoint(findings=[finding("total", "45", revises=True)])
    assert case.read()["summary"]["standing"] == "stale"
    case.checkpoint(summary="It is 50.", findings=[finding("total", "50", revises=True)])
    assert case.read()["summary"]["standing"] == "current"
    replace(world, case.read()["findings"][-1]["record"], "correct", finding("total", "55"))
    assert case.read()["summary"]["standing"] == "stale"


def test_only_the_latest_revised_findings_are_served_and_a_summary_of_an_older_one_is_still_marked(world):
    case = world.open()
    case.checkpoint(summary="It is 0.", findings=[finding("total", "0")])
    case.checkpoint(findings=[finding("total", "1", revises=True)])
    case.checkpoint(findings=[finding("scope", f"{n}", revises=True) for n in range(findings.MAX_REVISED + 1)])
    read = case.read()
    assert (len(read["findings"]), read["findings_omitted"]) == (findings.MAX_REVISED + 2, 1)
    assert read["summary"]["standing"] == "stale"


def test_a_summary_names_only_findings_that_stand(world):
    case = world.open()
    case.checkpoint(findings=[finding("cause", "Our deploy.")])
    assert list(case.record("In short.", 400, kind="summary", findings=["cause", "x"])["errors"]) == ["findings.1"]
    assert list(case.record("In short.", 400, findings=["cause"])["errors"]) == ["findings"]


def test_a_finding_keeps_the_versions_that_it_cited_until_it_is_stated_again(world):
    case, stated = world.open(), finding("total", "40", sources=["crm://1", "crm://uncited"])

    def versions():
        [read] = case.read()["findings"]
        return read["source_versions"], read["changed_sources"]

    case.checkpoint(sources=[{"uri": "crm://1", "version": "1"}])
    case.checkpoint(findings=[stated])
    assert versions() == ({"crm://1": "1"}, [])
    world.source.post("/sources", uri="crm://1", version="2")
    assert versions() == ({"crm://1": "1"}, ["crm://1"])
    cited = case.checkpoint(sources=[{"uri": "crm://1", "version": "2"}])["record"]
    assert versions() == ({"crm://1": "1"}, ["crm://1"])
    case.checkpoint(findings=[stated])
    assert versions() == ({"crm://1": "2"}, [])
    world.privacy.post(f"/records/{cited}/redact", reason="It names a neighbour.")
    assert versions() == ({}, [])


@pytest.mark.parametrize(
    ("field", "item"), [("sources", {"uri": "crm://1", "version": "1"}), ("conflicts", {"text": "Two totals."})]
)
def test_evidence_bears_only_on_outcomes_that_exist(world, field, item):
    case = world.open()
    assert list(case.checkpoint(400, **{field: [item | {"outcomes": ["refnud"]}]})["errors"]) == [f"{field}.0.outcomes"]
    case.checkpoint(**{field: [item | {"outcomes": ["refund"]}]})
    assert case.read()[field][0]["outcomes"] == ["refund"]


def test_a_later_checkpoint_can_widen_a_conflict_and_never_narrow_it(world):
    case = world.open("refund", "email")

    def bear_on(outcomes, **more):
        case.checkpoint(conflicts=[{"key": "total", "text": "Two totals.", "outcomes": outcomes}], **more)
        [conflict] = case.read()["conflicts"]
        return conflict["outcomes"]

    assert bear_on(["refund"], findings=[finding("total", "40"), finding("total", "45")]) == ["refund"]
    assert bear_on(["email"]) == ["refund", "email"]
    assert bear_on([]) == bear_on(["email"]) == []


def test_narrowing_a_changed_source_sends_approvals_back_as_dropping_it_would(world):
    case, source = world.open("refund", "email"), {"uri": "crm://1", "version": "1"}
    case.checkpoint(sources=[source])
    proposal = case.approved()
    world.source.post("/sources", uri="crm://1", version="2")
    case.checkpoint(sources=[source | {"outcomes": ["email"]}])
    assert "approval_revoked" in case.dispatch(proposal, 409).blockers
