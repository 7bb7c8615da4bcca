"""A reviewer at the dashboard, and a case with something in every part of its page."""

import pytest
from django.urls import reverse

from cases.models import Case
from tests.support.pages import form_values


class Desk:
    def __init__(self, client):
        self.client = client

    def read(self, route, *args, **query):
        reply = self.client.get(reverse(route, args=args), query)
        assert reply.status_code == 200
        return reply.text

    def open(self, route, *args):
        return self.client.get(reverse(route, args=args))

    def send(self, shown, **typed):
        """Fill in the form on a page that was shown, and follow where it leads."""
        return self.client.post(shown.request["PATH_INFO"], form_values(shown) | typed, follow=True)

    def do(self, route, *args, **typed):
        return self.send(self.open(route, *args), **typed)


def rows(prefix, *added):
    """What a browser sends for the rows of a formset."""
    typed = {f"{prefix}-{index}-{name}": value for index, row in enumerate(added) for name, value in row.items()}
    return typed | {f"{prefix}-TOTAL_FORMS": len(added)}


@pytest.fixture
def desk(world, client):
    client.force_login(world.reviewer.actor)
    return Desk(client)


def busy_case(world, text="The lamp arrived broken."):
    outcomes = [{"key": key, "description": text} for key in ("refund", "credit", "voucher")]
    outcomes.append({"key": "notify", "description": text, "after": ["refund"]})
    budget = {"amount": "200.00", "currency": "USD"}
    work = world.open(objective=text, outcomes=outcomes, budget=budget, reference=text, conversation=text)
    sources = [{"uri": "shop://orders/1", "version": text}]
    work.checkpoint(summary=text, sources=sources, findings=[{"key": "cause", "text": text}], data={text: text})
    work.report(work.sent(arguments={"note": text}), "no_response", error=text)
    work.approved("credit", subject="order-2", amount="30.00", arguments={"note": text})
    work.propose("credit", subject="order-2", amount="35.00", arguments={"note": text})
    world.refuse(work.propose("voucher", subject=text), reason=text)
    work.checkpoint(summary=f"{text} Or not.", findings=[{"key": "cause", "text": "It was dropped later."}])
    work.record(text)
    return work


def pages_of(work):
    case = Case.objects.get(pk=work.id)
    credit, attempt = case.proposals.get(outcome__key="credit"), case.attempts.get()
    of_case = ["case", "case-timeline", "case-checkpoints", "case-records", "amend-case", "cancel-case", "close-case"]
    routes = {route: [case.pk] for route in (*of_case, "reopen-case", "by-hand", "checkpoint-by-hand")}
    routes |= {route: [case.pk] for route in ("case-evidence", "add-record", "add-subjects", "wait-by-hand")}
    routes |= {f"{verb}-by-hand": [case.pk, "credit"] for verb in ("propose", "complete", "dispatch")}
    routes |= {"review-proposal": [credit.pk], "revoke-proposal": [credit.pk], "case-record": [case.task_id]}
    routes |= {"reconcile": [attempt.pk], "observe": [attempt.pk], "lift-refusal": [case.refusals.get().pk]}
    routes["decide-conflict"] = [case.conflicts.get().pk]
    return [reverse(route, args=args) for route, args in routes.items()]
