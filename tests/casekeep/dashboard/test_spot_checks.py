import json
import random
import re
from html import unescape
from io import StringIO
from itertools import count

import pytest
from django.core.management import call_command

from cases.actions import spot_checks
from cases.models import Case, SpotCheck
from core import journal
from tests.support.forms import forms_in
from tests.support.pages import PageClient

# The usual subject is order-1.
ORDERS = count(2)
INBOX = "/inbox/?section=spot-checks"


def tier(amount, approvals=0):
    return {"up_to": {"amount": amount, "currency": "USD"}, "approvals": approvals}


def set_policy(world, sample=1, first="10.00", **more):
    world.policy(actions={"refund": {"tiers": [tier(first), tier("50.00")], "sample": sample}}, **more)


@pytest.fixture(autouse=True)
def _policy(world):
    set_policy(world)


def send(world, amount="40.00", result="accepted", **case):
    work = world.open(**case)
    attempt = work.dispatch(work.propose(subject=f"order-{next(ORDERS)}", amount=amount))
    work.report(attempt, result)
    return work, SpotCheck.objects.filter(attempt=attempt["id"]).first()


def signed_in(caller):
    client = PageClient()
    client.force_login(caller.actor)
    return client


def answer(caller, check, result, note=""):
    return signed_in(caller).post(f"/spot-checks/{check.pk}/", {"result": result, "note": note})


def listed(caller, path=INBOX):
    return set(re.findall(r'href="/spot-checks/([0-9a-f-]{36})/"', signed_in(caller).get(path).text))


def test_only_writes_that_no_person_approved_are_drawn(world):
    for amount in ("400.00", "40.00"):
        world.open().sent("accepted", subject=f"approved {amount}", amount=amount)
    world.policy(actions={"refund": {"kind": "read", "approvals": 0, "sample": 1}})
    send(world)
    set_policy(world, sample=0)
    send(world)
    set_policy(world, mode="observe")
    send(world, "400.00")
    assert not SpotCheck.objects.exists()
    assert send(world)[1]


def test_the_share_drawn_follows_the_policy_and_comes_from_the_system(world, monkeypatch):
    assert isinstance(spot_checks.CHANCE, random.SystemRandom)
    set_policy(world, sample=0.25)
    draws = iter([0.0, 0.249, 0.25, 0.99])
    monkeypatch.setattr(spot_checks.CHANCE, "random", lambda: next(draws))
    assert [bool(send(world)[1]) for _ in range(4)] == [True, True, False, False]


def test_an_agent_cannot_see_the_draw_and_does_not_wait_for_the_check(world):
    drawn, check = send(world)
    set_policy(world, sample=0)
    passed_over, _ = send(world)

    assert drawn.events() == passed_over.events()
    for route in ("", "/brief", "/events", "/export"):
        assert str(check.pk) not in json.dumps(world.agent.get(drawn.path + route))
    assert world.agent.get(f"{drawn.path}/export")["spot_checks"] == []
    world.verify({"id": check.attempt_id}, True)
    world.agent.post(f"{drawn.path}/close", disposition="Refunded.")
    assert listed(world.reviewer) == {str(check.pk)}
    assert answer(world.reviewer, check, "right").status_code == 302
    assert listed(world.reviewer) == set()


def test_a_check_waits_only_once_the_effect_may_have_happened(world):
    work = world.open()
    work.dispatch(work.propose())
    failed, unknown = send(world, result="rejected")[1], send(world, result="no_response")[1]

    assert listed(world.reviewer) == {str(unknown.pk)}
    assert "nothing to check" in answer(world.reviewer, failed, "right").text
    assert world.manager.get("/metrics")["metrics"]["wrong_automatic_effects"]["open"] == 1


def test_only_an_entitled_reviewer_with_no_part_in_the_effect_checks_it(world):
    operator, outsider = world.add_person(), world.add_person(workflows=["other"])
    _, check = send(world, by=world.add_agent(operator=operator.actor))
    assert listed(operator) == listed(outsider) == set()
    assert "Another reviewer must" in answer(operator, check, "right").text
    assert answer(outsider, check, "right").status_code == 404
    answer(world.manager, check, "right")
    assert SpotCheck.objects.get().result == ""
    assert "in nobody" in signed_in(world.manager).get("/metrics/spot-checks/").text

    assert listed(world.reviewer) == {str(check.pk)}
    assert "in nobody" not in signed_in(world.manager).get("/metrics/spot-checks/").text
    work = world.open()
    proposal = work.propose()
    work.resume(by=world.reviewer, takeover=True)
    work.report(work.dispatch(proposal), "accepted")
    assert listed(world.reviewer) == {str(check.pk)}
    assert len(listed(operator)) == 1


def test_the_first_answer_stands_and_the_second_reviewer_keeps_their_words(world):
    _, check = send(world)
    late, path = signed_in(world.add_person()), f"/spot-checks/{check.pk}/"
    [form] = [each for each in forms_in(late.get(path)) if each.action == path]
    assert "Say what was wrong" in answer(world.reviewer, check, "wrong", " ").text
    answer(world.reviewer, check, "right")

    assert "My own words" in late.post(path, form.values | {"result": "wrong", "note": "My own words"}).text
    assert SpotCheck.objects.values_list("result", "reviewer").get() == ("right", world.reviewer.actor.pk)


def test_an_erasure_destroys_the_note_and_keeps_the_result(world):
    work, check = send(world, subjects=["customer:7"])
    world.verify({"id": check.attempt_id}, True)
    active_at = Case.objects.get().active_at
    answer(world.reviewer, check, "wrong", "<b>canary7</b>")
    assert Case.objects.get().active_at == active_at
    assert "&lt;b&gt;canary7" in signed_in(world.manager).get(f"/spot-checks/{check.pk}/").text
    assert "canary7" not in world.agent.get(f"{work.path}/brief")["text"]

    world.request("erasure", "customer:7")
    world.run("propagation")

    call_command("dump_text", stdout=(out := StringIO()))
    assert "canary7" not in out.getvalue()
    assert "Erased or withheld" in signed_in(world.manager).get(f"/spot-checks/{check.pk}/").text
    assert world.manager.get("/metrics")["spot_checks"][0]["wrong"] == 1
    assert list(journal.faults()) == []


def test_each_tier_has_its_own_counts_and_each_count_leads_to_its_rows(world):
    checks = {}
    for amount, result in [("5.00", "right"), *(("40.00", each) for each in ("right", "wrong", "unclear", "waiting"))]:
        check = checks[amount, result] = send(world, amount)[1]
        if result != "waiting":
            answer(world.reviewer, check, result, "Looked.")
    set_policy(world, first="20.00")
    checks["edited"] = send(world, "5.00")[1]

    metrics = world.manager.get("/metrics")

    whole = metrics["metrics"]["wrong_automatic_effects"]
    assert [whole[name] for name in ("value", "count", "of", "open")] == [1 / 3, 1, 3, 2]
    names = ("right", "wrong", "unclear", "waiting", "share_wrong")
    assert [[each[name] for name in names] for each in metrics["spot_checks"]] == [
        [1, 1, 1, 1, 0.5],
        [1, 0, 0, 0, 0],
        [0, 0, 0, 1, None],
    ]
    assert "50" in metrics["spot_checks"][0]["tier"]
    links = re.findall(
        r'href="(/metrics/spot-checks/\?[^"]*tier_of[^"]*)"', signed_in(world.manager).get("/metrics/").text
    )
    rows = [sorted(listed(world.manager, unescape(link))) for link in links]
    assert sorted(rows) == sorted([str(check.pk)] for check in checks.values())

    stranger = world.add_person(roles=["manager"], workflows=["other"])
    assert stranger.get("/metrics")["spot_checks"] == world.manager.get("/metrics?to=2001-01-01")["spot_checks"] == []
    assert listed(stranger, "/metrics/spot-checks/") == set()
    assert signed_in(stranger).get(f"/metrics/spot-checks/?tier_of={check.pk}").status_code == 404


def test_a_check_done_in_the_queue_leads_to_the_next_item(world):
    send(world)
    client = signed_in(world.reviewer)
    served = client.get("/inbox/next/?start=1&section=spot-checks")["Location"]
    assert client.post(served, {"result": "right"})["Location"] == "/inbox/next/"
