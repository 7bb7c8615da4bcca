"""Doing all that an outage packet clears never pays twice or overspends."""

import re

import pytest
from django.utils.html import strip_tags

from tests.cases.test_caps import Payment, cap, capped, pay
from tests.cases.test_fallback_pages import download
from tests.cases.test_handoff_pages import desk_of

BUDGET = {"amount": "100.00", "currency": "USD"}


def sheets(desk):
    """For each case, the text under each heading."""
    articles = re.findall(r"<article>(.*?)</article>", download(desk), re.S)
    sections = (re.findall(r"<h3>(Do NOT|Approved|Still to do)(.*?)(?=<h3>|$)", each, re.S) for each in articles)
    return [{title: " ".join(strip_tags(text).split()) for title, text in each} for each in sections]


def cleared(sheet):
    return re.findall(r"“(\w+)”: refund", sheet["Approved"])


def outcome(key, *after):
    return {"key": key, "description": f"Do the {key}.", "after": after}


def test_of_one_refund_approved_in_two_cases_only_the_first_is_cleared(world, desk):
    first, second = world.open(), world.open()
    first.approved()
    second.approved(subject="ORDER-1", destination="Payments", arguments={"note": "Reworded."})
    one, other = sheets(desk)
    assert (cleared(one), cleared(other)) == (["refund"], [])
    assert f"also proposed in case {second.read()['number']}" in one["Approved"]
    assert f"is cleared as “refund” in case {first.read()['number']}" in other["Do NOT"]


def test_two_people_with_different_access_are_not_both_cleared_for_one_refund(world):
    for workflow in ("returns", "refunds"):
        world.open(workflow=workflow).approved()
    [[one], [other]] = (sheets(desk_of(world.add_person(workflows=[name]))) for name in ("returns", "refunds"))
    assert (cleared(one), cleared(other)) == (["refund"], [])
    assert "also proposed" not in one["Approved"] and "in a case that is not in this packet" in other["Do NOT"]


def test_of_two_outcomes_of_one_case_for_one_subject_only_the_first_is_cleared(world, desk):
    case = world.open("first", "second", "other")
    for key, subject in (("first", "order-1"), ("second", "order-1"), ("other", "order-2")):
        case.approved(key, subject=subject)
    [sheet] = sheets(desk)
    assert cleared(sheet) == ["first", "other"] and "Could be done twice: “second”" in sheet["Do NOT"]


def test_what_is_cleared_fits_the_budget_together(world, desk):
    case = world.open("paid", "first", "second", "small", budget=BUDGET)
    case.sent("no_response", "paid", subject="order-0", amount="30.00")
    for key, amount in (("first", "40.00"), ("second", "40.00"), ("small", "30.00")):
        case.approved(key, subject=key, amount=amount)
    [sheet] = sheets(desk)
    assert cleared(sheet) == ["first", "small"]
    assert "leaves only 30.00 USD of the budget" in sheet["Still to do"]


@pytest.mark.parametrize(("then", "approved_is_cleared"), [("approve", True), ("block", False)])
def test_what_is_cleared_fits_the_caps_together(world, desk, then, approved_is_cleared):
    capped(world, cap(then=then), cap("500.00", then=then))
    pay(world, "30.00")
    *_, approved = [Payment(world, amount) for amount in ("40.00", "40.00", "30.00", "40.00")]
    world.approve(approved.proposal)
    Payment(world, case={"subjects": ["customer:7"]})
    _, *waiting = sheets(desk)
    assert [bool(cleared(sheet)) for sheet in waiting] == [True, False, True, approved_is_cleared, True]
    assert "it would pass the cap of 100.00 EUR for each data subject" in waiting[1]["Still to do"]


def test_a_later_step_is_cleared_on_condition_and_only_if_the_earlier_one_is(world, desk):
    for _ in range(2):
        case = world.open(outcomes=[outcome("fee", "refund"), outcome("refund")])
        case.approved()
        case.approved("fee", subject=f"fee-{case.id}", amount="5.00")
    one, other = sheets(desk)
    assert re.search(r"“fee”.*Approved by reviewer, until .*Only after “refund” is done", one["Approved"])
    assert cleared(other) == [] and "“refund” is not cleared." in other["Still to do"]


def test_the_approval_of_a_step_that_waits_for_an_unknown_one_is_shown_and_not_cleared(world, desk):
    case = world.open(outcomes=[outcome("refund"), outcome("fee", "refund")])
    case.approved("fee", subject="fee-1", amount="5.00")
    case.sent("no_response")
    [sheet] = sheets(desk)
    assert cleared(sheet) == [] and "fee-1" not in sheet["Do NOT"]
    assert re.search(r"approval of reviewer until .*: refund of 5.00.USD for fee-1", sheet["Still to do"])


def test_a_cancelled_case_is_listed_while_its_effect_is_in_doubt(world, desk):
    case = world.open()
    attempt = case.sent("no_response")
    world.reviewer.post(f"{case.path}/cancel", reason="Withdrawn.")
    [sheet] = sheets(desk)
    assert list(sheet) == ["Do NOT"] and re.search("This case has ended.*May have happened.*order-1", sheet["Do NOT"])
    assert "0 open cases, and 1 that ended" in download(desk)
    world.verify(attempt, True)
    assert sheets(desk) == []
