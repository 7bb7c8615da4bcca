"""The simulation pages, through Django's client."""

import pytest
from django.urls import reverse

from casekeep.dashboard.simulation import forms, history
from cases.models import Workflow
from cases.rules import suggestions
from core.rules.roles import STAFF
from tests.support.forms import forms_in
from tests.support.simulation import SMALL_REFUNDS, asked, import_calls, usd

HISTORY, EFFECT, SUGGESTIONS, TRY, OBSERVED = (
    f"/policies/refunds/{page}" for page in ("", "effect/", "suggestions/", "suggestions/try/", "observed/")
)


@pytest.fixture
def lead(world, client):
    client.force_login(world.add_person("lead", roles=STAFF).actor)


@pytest.fixture
def decided(world, monkeypatch):
    """Enough decisions for a tier up to 30 USD."""
    monkeypatch.setattr(suggestions, "MIN_APPROVED", 3)
    for amount in (10, 20, 30, 90):
        world.approve(asked(world, amount))
    world.refuse(asked(world, 60))


def amounts(reply):
    return [row.past.effect.amount for row in reply.context["listing"].rows]


def press(client, reply, path):
    [form] = (each for each in forms_in(reply) if each.action == path)
    return client.post(path, form.values)


def test_each_count_leads_to_its_rows_a_page_at_a_time(world, client, lead, monkeypatch):
    monkeypatch.setattr(history, "PAGE_SIZE", 2)
    for amount in (1, 2, 70):
        asked(world, amount)
    world.refuse(asked(world, 3))
    world.policy(**SMALL_REFUNDS)
    counts = client.get(HISTORY).context["counts"]
    for name, count in counts.items():
        assert client.get(HISTORY + count["url"]).context["listing"].total == count["value"], name
    automatic = HISTORY + counts["automatic"]["url"].removesuffix("#rows")
    assert [amounts(client.get(f"{automatic}&page={page}")) for page in (1, 2, 9)] == [[1, 2], [3], [3]]
    assert amounts(client.get(HISTORY + counts["automatic_refused"]["url"])) == [3]


@pytest.mark.parametrize(("path", "result"), [(HISTORY, "5 proposals"), (SUGGESTIONS, "go through by itself up to")])
def test_a_busy_period_is_replayed_only_once_it_is_chosen(client, lead, decided, monkeypatch, path, result):
    monkeypatch.setattr(forms, "MAX_UNASKED", 5)
    assert result in client.get(path).text

    monkeypatch.setattr(forms, "MAX_UNASKED", 4)
    opened = client.get(path)
    assert "Choose the days to replay" in opened.text
    assert result not in opened.text
    assert "Nothing to suggest" not in opened.text
    assert result in client.get(path, opened.context["period"].data).text


@pytest.mark.parametrize(
    "query", ["from=x", "from=2030-01-02&to=2030-01-01", "to=+", "show=x&page=0&up_to=NaN&action=%00"]
)
def test_a_bad_address_is_no_error(world, client, lead, query):
    asked(world, 1)
    for path in (HISTORY, SUGGESTIONS, OBSERVED):
        assert client.get(f"{path}?{query}").status_code == 200


def test_an_administrator_alone_can_try_one_effect_but_sees_no_history(world, client, administrator):
    proposal = asked(world, 10)
    world.policy(**SMALL_REFUNDS)
    for path in (HISTORY, SUGGESTIONS):
        text = client.get(path).text
        assert "needs a role that reads cases" in text and proposal["subject"] not in text
    typed = {"action": "refund", "amount": "10", "currency": "usd"}
    assert "Tier 1 of the rule for refund" in client.post(EFFECT, typed).text
    for field, wrong in {"arguments": "{oops", "amount": "ten", "currency": ""}.items():
        assert list(client.post(EFFECT, typed | {field: wrong}).context["form"].errors) == [field]


def test_the_form_names_a_tools_amount_and_says_when_it_is_wrong(world, client, lead, tmp_path):
    import_calls(tmp_path, [4000, 9000])
    world.policy(**SMALL_REFUNDS)
    [form] = client.get(HISTORY).context["tools"]
    assert form.tool.numeric_arguments == ["cents"]

    def named(**typed):
        return client.get(HISTORY, {form.add_prefix(name): value for name, value in typed.items()})

    reply = named(argument="cents", unit="minor", currency="USD")
    assert amounts(client.get(HISTORY + reply.context["counts"]["automatic"]["url"])) == [40]
    assert "No call has an amount there" in named(argument="cent", currency="USD").text
    assert "ISO 4217" in named(argument="cents", currency="ABC").text


def test_a_suggestion_has_its_evidence_and_changes_nothing_until_its_draft_is_saved(world, client, lead, decided):
    [found] = client.get(SUGGESTIONS).context["page"]
    assert (found.up_to, found.approved, found.reviewers, found.lowest_objection) == (30, 3, 1, 60)
    assert amounts(client.get(HISTORY, {"show": "approved", "action": "refund", "up_to": 30})) == [10, 20, 30]

    draft = client.get(TRY, {"action": "refund", "currency": "USD"}, follow=True)
    assert draft.context["counts"]["changed"]["value"] == 3
    assert Workflow.objects.get().version == 0
    assert press(client, draft, reverse("save-draft", args=["refunds"])).status_code == 302
    assert world.admin.get("/workflows/refunds")["actions"]["refund"]["tiers"][0]["up_to"]["amount"].startswith("30")
    assert not client.get(SUGGESTIONS).context["page"]


def test_one_small_correction_ends_a_suggestion(world, client, lead, decided):
    world.approve(asked(world, 25), amount="5.00")
    assert "Nothing to suggest" in client.get(SUGGESTIONS).text


def test_a_draft_is_its_authors_and_does_not_overwrite_a_newer_policy(world, client, lead, decided):
    address = client.get(TRY, {"action": "refund", "currency": "USD"})["Location"]
    world.policy(actions={"refund": {"approvals": 2}})
    draft = client.get(address)
    assert "has changed since this draft" in draft.text
    assert press(client, draft, reverse("save-draft", args=["refunds"])).status_code == 409
    client.force_login(world.manager.actor)
    assert client.get(address).status_code == 404


def test_the_observe_report_says_what_would_have_been_stopped_and_enforces_in_one_step(world, client, administrator):
    world.policy(mode="observe", actions={"refund": SMALL_REFUNDS["actions"]["refund"] | {"limit": usd(500)}})
    for amount in (10, 60, 600):
        case = world.open()
        case.dispatch(case.propose(subject=f"order-{amount}", amount=str(amount)))
    report = client.get(OBSERVED)
    assert report.context["counts"] == {"sent": 3, "stopped": 2}
    groups = [(group["reason"], group["count"], group["total"]) for group in report.context["groups"]]
    assert groups == [("Needed a person", 2, 660), ("Over its limit", 1, 600)]
    over = client.get(OBSERVED, {"code": "over_limit", "action": "refund", "currency": "USD"})
    assert [attempt.amount for attempt, _ in over.context["rows"]] == [600]
    assert "order-6" not in report.text

    manager = type(client)()
    manager.force_login(world.manager.actor)
    assert manager.post(OBSERVED).status_code == 403
    press(client, report, OBSERVED)
    case = world.open()
    assert case.dispatch(case.propose(amount="60"), 409).blockers == {"approval_pending"}
