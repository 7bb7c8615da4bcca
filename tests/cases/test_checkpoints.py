import pytest

FULL = {
    "state": "investigating",
    "summary": "a\u0000b, é, 😀",
    "sources": [{"uri": "crm://order/1", "version": "7", "observed_at": "2020-01-01T10:00:00+02:00"}],
    "findings": [{"key": "damage", "text": "The lamp is cracked.", "sources": ["crm://order/1"]}],
    "open_questions": ["Was it insured?"],
    "decisions": ["Refund, not replace."],
    "allowed_tools": ["refund"],
    "prohibited_actions": ["email"],
    "next_review_at": "2099-01-01T00:00:00Z",
    "next_transitions": ["refunding"],
    "usage": {"input_tokens": 10, "cost": "0.0012"},
    "data": {"z": [1.5, 10**30, None], "a": "\u0000"},
}


def source(version, uri="crm://order/1", **more):
    return [{"uri": uri, "version": version, **more}]


def declare(world, version, uri="crm://order/1"):
    world.source.post("/sources", uri=uri, version=version)


def test_a_checkpoint_comes_back_as_it_was_sent(world):
    case = world.open()
    assert case.checkpoint(**FULL)["number"] == 1
    for read in (world.agent.get(f"{case.path}/checkpoints/1"), case.read()["checkpoint"]):
        assert {name: read[name] for name in FULL} == FULL
        assert "lease" not in read
    assert list(read["data"]) == ["z", "a"]
    assert world.agent.get("/cases?q=cracked+LAMP")["results"][0]["id"] == case.id
    world.agent.get(f"{case.path}/checkpoints/{10**30}", 404)


@pytest.mark.parametrize("secret", ["-----BEGIN RSA PRIVATE KEY-----\nMII", f"sk_live_{'x9' * 12}", f"ghp_{'A' * 36}"])
def test_a_credential_is_refused_by_field_and_nothing_is_kept(world, secret):
    case = world.open()
    reply = case.checkpoint(400, prohibited_actions=["email"], data={"env": [secret]})
    assert list(reply["errors"]) == ["data.env.0"]
    assert secret not in str(reply)
    assert (case.read()["checkpoint"], case.read()["prohibited_actions"]) == (None, [])


def test_talk_about_credentials_is_not_one(world):
    case = world.open()
    case.checkpoint(summary="Rotate the sk_live_ key; see task-0123456789abcdef0123456789abcdef01.")
    assert case.read()["checkpoint"]["number"] == 1


def test_only_a_permitted_transition_is_accepted(world):
    world.policy(transitions={"new": ["review", "done"], "review": ["done"]})
    case = world.open()
    case.checkpoint(400, state="elsewhere")
    case.checkpoint(state="new", next_transitions=["review"])
    assert "“review”" in case.checkpoint(400, state="done")["errors"]["state"][0]
    case.checkpoint(state="review")
    case.checkpoint(400, state="new")
    case.checkpoint(state="done")


def test_a_worker_narrows_and_only_a_person_widens(world):
    case = world.open(budget={"amount": "50.00", "currency": "USD"}, deadline=world.later(days=1))
    proposal = case.approved()
    case.checkpoint(allowed_tools=["refund"], prohibited_actions=["refund"], budget={"amount": "45", "currency": "USD"})
    case.checkpoint(prohibited_actions=[])
    assert case.dispatch(proposal, 409).blockers == {"action_prohibited"}
    wider = {"allowed_tools": ["x"], "budget": {"amount": "46", "currency": "USD"}, "deadline": world.later(days=2)}
    for field, value in wider.items():
        assert list(case.checkpoint(400, **{field: value})["errors"]) == [field]
    case.amend(prohibited_actions=[], allowed_tools=["email"])
    assert case.dispatch(proposal, 409).blockers == {"action_prohibited"}
    case.amend(allowed_tools=None)
    case.dispatch(proposal)


def test_a_changed_source_blocks_until_it_is_read_again(world):
    case = world.open()
    case.checkpoint(sources=source("1"))
    proposal = case.approved()
    assert case.read()["sources"][0]["freshness"] == "unchecked"
    world.agent.post("/sources", 403, uri="crm://order/1", version="2")
    declare(world, "2")
    assert case.resume()["verdict"] == "refresh"
    case.checkpoint(summary="Says nothing of sources.")
    assert case.dispatch(proposal, 409).blockers == {"source_changed"}
    case.checkpoint(sources=source("2"))
    case.dispatch(proposal)


def test_a_source_past_its_max_age_is_stale_until_it_is_confirmed(world):
    case = world.open()
    case.checkpoint(sources=source("1", max_age="PT1M", observed_at=world.later(days=1)))
    world.wait(seconds=61)
    assert case.read().blockers == {"source_stale"}
    declare(world, "1")
    assert case.read().blockers == set()


@pytest.mark.parametrize("cites", [True, False])
def test_a_changed_target_needs_a_new_revision_and_a_new_approval(world, cites):
    declare(world, "1")
    case = world.open(target="crm://order/1")
    case.checkpoint(sources=source("1") if cites else [])
    proposal = case.approved()
    declare(world, "2")
    assert case.resume()["verdict"] == "escalate"
    case.checkpoint(sources=source("2"))
    assert case.dispatch(proposal, 409).blockers == {"target_changed"}
    assert case.dispatch(case.propose("refund", 201), 409).blockers == {"approval_pending"}
    case.sent()


def test_conflicting_readings_are_both_kept_and_the_owner_decides(world):
    owner = world.add_person("owner")
    case = world.open(owner="owner")
    proposal = case.approved()
    case.checkpoint(findings=[{"key": "cause", "text": "Our deploy."}])
    case.checkpoint()
    case.checkpoint(findings=[{"key": "cause", "text": "The provider."}])
    case.checkpoint(findings=[{"key": "cause", "text": "The provider.", "revises": True}], conflicts=[])
    [conflict] = case.read()["conflicts"]
    assert [(each["text"], each["status"]) for each in conflict["readings"]] == [
        ("Our deploy.", "challenged"),
        ("The provider.", "contested"),
    ]
    assert case.dispatch(proposal, 409)["blockers"][0]["cleared_by"] == "owner"

    path, body = f"/conflicts/{conflict['id']}/decide", {"decision": "earlier", "reason": "The logs agree."}
    world.agent.post(path, 403, **body)
    world.reviewer.post(path, 403, **body)
    assert owner.post(path, **body)["decision"] == "Our deploy."
    owner.post(path, 409, **body)
    case.checkpoint(findings=[{"key": "cause", "text": "The provider."}])
    assert [finding["status"] for finding in case.read()["findings"]] == ["accepted", "overruled"]
    case.dispatch(proposal)


def test_a_stated_conflict_is_raised_once_and_any_reviewer_decides_without_an_owner(world):
    case = world.open()
    for _ in range(2):
        case.checkpoint(conflicts=[{"key": "total", "text": "Two totals.", "readings": ["40", "45"]}])
    [conflict] = case.read()["conflicts"]
    world.reviewer.post(f"/conflicts/{conflict['id']}/decide", decision="42", reason="Both missed the tax.")
    read = case.read()
    assert [each["text"] for each in read["findings"] if each["status"] == "accepted"] == ["42"]
    assert read["verdict"] == "continue"


def test_a_worker_may_revise_its_finding_if_it_says_so(world):
    case = world.open()
    case.checkpoint(findings=[{"key": "count", "text": "3"}])
    case.checkpoint(findings=[{"key": "count", "text": "4", "revises": True}])
    assert [finding["status"] for finding in case.read()["findings"]] == ["revised", "accepted"]
