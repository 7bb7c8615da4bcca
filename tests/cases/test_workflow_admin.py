from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib import admin

from cases.actions.workflows import set_policy, workflow_named
from cases.models import Workflow
from cases.rules.policy import Policy
from core.models import Event
from tests.support.pages import form_values

WORKFLOWS = "/admin/cases/workflow/"
EDIT = f"{WORKFLOWS}refunds/policy/"
POLICY = {
    "actions": {
        "look_up": {"kind": "read"},
        "refund": {
            "approvals": 2,
            "group": "finance",
            "approval_ttl": "PT90M",
            "repeat_window": "P0D",
            "fresh_read": "PT45S",
            "undo": "recharge",
            "limit": {"amount": "500.00", "currency": "EUR"},
        },
    },
    "providers": [],
    "transitions": {"new": ["working", "done"], "done": []},
}


@pytest.fixture
def workflow(administrator):
    return set_policy(name="refunds", policy=Policy.model_validate(POLICY), by=administrator)


def saved():
    return Workflow.objects.get(name="refunds")


def test_a_policy_sent_back_unchanged_makes_no_new_version(client, workflow):
    assert client.post(EDIT, form_values(client.get(EDIT))).status_code == 302
    assert (saved().version, saved().policy) == (1, workflow.policy)


def test_editing_rows_makes_a_version_whose_differences_are_shown(client, administrator, workflow):
    changes = {"actions-0-DELETE": "on", "actions-1-amount": "250", "actions-2-name": "email", "sharing": "any"}
    reply = client.post(EDIT, form_values(client.get(EDIT)) | changes, follow=True)
    policy = saved().policy
    assert sorted(policy.actions) == ["email", "refund"]
    assert policy.actions["refund"].limit.amount == Decimal(250)
    assert policy.actions["email"].approval_ttl == timedelta(hours=24)
    assert policy.providers is None
    assert Event.objects.latest("id").actor == administrator
    assert '<del><bdi class="prose">500.00 EUR' in reply.text
    assert '<ins><bdi class="prose">250.00 EUR' in reply.text


@pytest.mark.parametrize(("typed", "undo"), [("charge", "charge"), ("", None)])
def test_the_action_that_undoes_another_is_changed_and_removed(client, workflow, typed, undo):
    client.post(EDIT, form_values(client.get(EDIT)) | {"actions-1-undo": typed})
    assert saved().policy.actions["refund"].undo == undo


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"actions-2-name": "refund"}, "listed twice"),
        ({"actions-2-approvals": "2"}, "is required"),
        ({"actions-1-currency": ""}, "both an amount and a currency"),
        ({"actions-1-currency": "EUX"}, "ISO 4217"),
        ({"actions-1-amount": "1.005"}, "EUR has 2 decimals"),
        ({"actions-1-approvals": "0"}, "needs at least one approval"),
        ({"actions-1-retries": "101"}, "less than or equal to 100"),
        ({"sharing": "any", "providers": "in-house"}, "would have no effect"),
        ({"transitions-0-later": "x" * 201}, "200 characters"),
        ({"actions-TOTAL_FORMS": ""}, "Nothing was saved"),
    ],
)
def test_a_bad_policy_is_explained_and_what_was_typed_is_kept(client, workflow, changes, said):
    reply = client.post(EDIT, form_values(client.get(EDIT)) | {"environment": "typed"} | changes)
    assert said in reply.text
    assert form_values(reply)["environment"] == "typed"
    assert saved().version == 1


def test_a_stale_form_shows_what_changed_and_saves_only_when_sent_again(client, workflow):
    typed = form_values(client.get(EDIT)) | {"actions-1-retries": "9"}
    set_policy(name="refunds", policy=workflow.policy.model_copy(update={"environment": "staging"}), by=None)
    reply = client.post(EDIT, typed)
    assert '<ins><bdi class="prose">staging' in reply.text
    assert saved().version == 2
    client.post(EDIT, form_values(reply))
    assert (saved().version, saved().policy.actions["refund"].retries) == (3, 9)


def test_adding_a_workflow_never_replaces_a_policy(client, workflow):
    address = f"{WORKFLOWS}new/workflow/"
    assert "already has a policy" in client.post(address, form_values(client.get(address)) | {"name": "refunds"}).text
    assert saved().policy == workflow.policy


@pytest.mark.parametrize("name", ["new", "a_2F b?#%", "<i>é"])
def test_a_workflow_that_an_agent_named_can_be_opened_and_given_a_policy(client, administrator, name):
    workflow_named(name)
    address = admin.site.get_model_admin(Workflow).url("policy", name)
    reply = client.post(address, form_values(client.get(address)), follow=True)
    assert "Version 1" in reply.text
    assert "<i>" not in reply.text


def test_a_policy_with_a_hundred_actions_can_be_edited(client, administrator):
    set_policy(name="refunds", policy=Policy(actions={f"action_{n}": {} for n in range(100)}), by=None)
    client.post(EDIT, form_values(client.get(EDIT)) | {"environment": "staging"})
    assert (saved().policy.environment, len(saved().policy.actions)) == ("staging", 100)


def test_a_fresh_read_is_changed_shown_and_taken_away(client, workflow):
    for typed, kept in (("20", timedelta(seconds=20)), ("", None)):
        reply = client.post(EDIT, form_values(client.get(EDIT)) | {"actions-1-fresh_read_count": typed}, follow=True)
        assert saved().policy.actions["refund"].fresh_read == kept
        assert "Within 20 seconds" in reply.text
