from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.actions.dispatch import dispatch
from cases.actions.leases import resume, token_for
from cases.actions.opening import open_case
from cases.actions.proposals import propose
from cases.actions.workflows import set_policy
from cases.models import Attempt
from cases.rules.inputs import NewCase, NewProposal
from cases.rules.policy import Policy
from core.actions.actors import Access, add_agent, change_access
from core.db import clock
from core.models import Event

CONTENT = "a-private-marker"
LISTS = ["/admin/cases/case/", "/admin/cases/attempt/", "/admin/core/event/"]


@pytest.fixture
def send(administrator):
    """Opens a case with content in every field, and dispatches its one effect."""
    agent = add_agent(name="agent", access=Access(operator=administrator), by=None)
    set_policy(name="refunds", policy=Policy(actions={"refund": {"approvals": 0}}), by=None)

    def send(order):
        text = f"{CONTENT}:{order}"
        task = dict.fromkeys(["objective", "reference", "conversation", "target"], text)
        asked = NewCase(workflow="refunds", subjects=[text], outcomes=[{"key": "refund", "description": text}], **task)
        case, _ = open_case(asked=asked, by=agent)
        lease = token_for(resume(case_id=case.pk, by=agent).case, agent, clock.now())
        effect = NewProposal(outcome="refund", action="refund", subject=text, destination="payments", arguments=[text])
        proposal, _ = propose(case_id=case.pk, lease=lease, asked=effect, by=agent)
        return dispatch(proposal_id=proposal.pk, lease=lease, by=agent)

    return send


def pages_of(attempt):
    return [f"/admin/cases/case/{attempt.case_id}/", f"/admin/cases/attempt/{attempt.pk}/"]


def test_an_administrator_sees_how_things_stand_and_no_content(client, send):
    attempt = send(1)
    events = [f"/admin/core/event/{event.pk}/" for event in Event.objects.all()]
    for address in [*LISTS, *pages_of(attempt), *events]:
        reply = client.get(address)
        assert reply.status_code == 200
        assert CONTENT not in reply.text
    assert f"Case {attempt.case.number}</a>" in client.get("/admin/core/event/").text
    assert "refund, attempt 1" in client.get(f"/admin/cases/attempt/?q={attempt.case.number}").text
    assert "Nothing matches" in client.get(f"/admin/cases/case/?q={CONTENT}").text


def test_posting_to_a_governed_row_changes_nothing(client, send):
    attempt = send(1)
    client.post(f"/admin/cases/attempt/{attempt.pk}/", {"status": "succeeded"})
    assert Attempt.objects.get().status == "in_flight"


def test_a_lapsed_attempt_reads_as_unknown_before_any_job_has_run(client, send):
    with clock.shifted(-timedelta(hours=1)):
        send(1)
    assert ">Unknown</span>" in client.get("/admin/cases/attempt/?standing=unsettled").text


def test_an_administrator_limited_to_other_workflows_does_not_see_the_case(client, administrator, send):
    attempt = send(1)
    change_access(actor=administrator, access=Access(roles=["admin"], workflows=["other"]), by=None)
    assert [client.get(address).status_code for address in pages_of(attempt)] == [404, 404]
    assert "Case opened" not in client.get("/admin/core/event/").text


def test_more_cases_take_no_more_queries(client, send):
    def queries_after_sending(orders):
        for order in orders:
            send(order)
        with CaptureQueriesContext(connection) as queries:
            for address in LISTS:
                client.get(address)
        return len(queries)

    assert queries_after_sending([1]) == queries_after_sending([2, 3, 4])
