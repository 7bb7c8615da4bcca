from decimal import Decimal
from itertools import count

import pytest

from cases.models import Attempt
from tests.support.counting import queries_for

ORDERS = count()


def pay(world, amount, currency="USD", *, result="accepted", by=None, model=None, workflow="refunds", **fields):
    case = world.open(by=by, workflow=workflow, resume=False, subjects=["email:pat@example.com"])
    case.resume(model=model)
    attempt = case.sent(result, amount=amount, currency=currency, subject=f"order-{next(ORDERS)}", **fields)
    if result == "accepted":
        world.verify(attempt, True)
    return attempt


def totals(page):
    return {currency: [bar.words for bar in bars] for currency, bars in page["totals"].items()}


def breakdowns(page):
    return {each.key: [(bar.label, bar.total.amount) for bar in bars] for each, bars, _ in page["breakdowns"]}


def test_totals_keep_currencies_and_outcomes_apart_and_use_the_amount_that_was_found(world, browser):
    pay(world, "40.00")
    Attempt.objects.filter(pk=pay(world, "10.00")["id"]).update(amount=12)
    world.resolve(pay(world, "7.00", result="no_response"), "abandoned")
    pay(world, "3.00", result="not_sent")
    pay(world, "900", "JPY", result="no_response")
    pay(world, None, None)
    assert totals(browser.get("/metrics/money/").context) == {
        "USD": ["52.00 USD", "7.00 USD", "3.00 USD"],
        "JPY": ["0 JPY", "900 JPY", "0 JPY"],
        "none": ["1 action", "0 actions", "0 actions"],
    }
    assert world.manager.get("/metrics")["money"] == [
        {"currency": "USD", "confirmed": "52.00", "unconfirmed": "7.00", "failed": "3.00"},
        {"currency": "JPY", "confirmed": "0", "unconfirmed": "900", "failed": "0"},
    ]
    assert browser.get("/metrics/money/?currency=none").context["breakdowns"][3][1][0].label == "No amount"


def test_every_bar_leads_to_just_the_actions_that_it_counts_and_erasure_changes_none(world, browser):
    pay(world, "9.99", model="small")
    world.wait(days=8)
    pay(world, "10.00", model="large", by=world.substitute, action="credit")
    pay(world, "4800.00")
    pay(world, "5.00", "EUR", model="large")
    expected = {
        "agent": [("agent", Decimal("4809.99")), ("substitute", 10)],
        "model": [("Not named", 4800), ("large", 10), ("small", Decimal("9.99"))],
        "action": [("Refund", Decimal("4809.99")), ("Credit", 10)],
        "amount": [("Under 10", Decimal("9.99")), ("10 to under 100", 10), ("1,000 to under 10,000", 4800)],
    }
    page = browser.get("/metrics/money/").context
    assert breakdowns(page) == expected
    assert [bar.length for bar in page["trend"]] == [0, 0, 0, 0, 1, 100]
    for bar in [*page["totals"]["EUR"], *page["trend"], *(bar for _, bars, _ in page["breakdowns"] for bar in bars)]:
        listed = browser.get(bar.url).context
        assert (len(listed["rows"]), listed["total"]) == (bar.total.count, bar.total)

    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    assert breakdowns(browser.get("/metrics/money/").context) == expected


def test_each_figure_is_compared_with_the_period_before(world, browser):
    pay(world, "40.00")
    pay(world, "5.00", "EUR")
    world.wait(weeks=6)
    browser.force_login(world.manager.actor)
    pay(world, "50.00")
    pay(world, "10.00", by=world.substitute)
    page = browser.get("/metrics/money/").context
    assert {currency: str(bars[0].change) for currency, bars in page["totals"].items()} == {
        "USD": "Up 50%",
        "EUR": "Down 100%",
    }
    assert [str(bar.change) for bar in page["breakdowns"][0][1]] == ["Up 25%", "Up from zero"]


def test_money_keeps_to_a_managers_workflows(world, browser):
    pay(world, "40.00")
    pay(world, "5.00", workflow="incidents")
    browser.force_login(world.add_person(roles=["manager"], workflows=["incidents"]).actor)
    assert totals(browser.get("/metrics/money/").context)["USD"][0] == "5.00 USD"
    assert [attempt.amount for attempt, _ in browser.get("/metrics/money/effects/").context["rows"]] == [5]
    assert browser.get("/metrics/money/effects/?workflow=refunds").status_code == 400
    browser.force_login(world.reviewer.actor)
    assert browser.get("/metrics/money/").status_code == 403


@pytest.mark.parametrize("query", ["by=colour", "standing=lost", "by=agent&group=%00", "from=soon"])
def test_a_bad_selection_is_refused(browser, query):
    assert browser.get(f"/metrics/money/effects/?{query}").status_code == 400


def test_the_money_pages_make_as_many_queries_for_more_payments(world, browser):
    paths = ("/metrics/money/", "/metrics/money/effects/?currency=USD")
    pay(world, "40.00")
    few = [queries_for(browser, path) for path in paths]
    pay(world, "5.00", "EUR")
    pay(world, "500.00", by=world.substitute, model="large")
    assert [queries_for(browser, path) for path in paths] == few
