import json

import pytest
from playwright.sync_api import expect

from casekeep.demo import cast
from tests.browser.test_admin_journeys import check, follow, press
from tests.support.pages import PASSWORD, console_errors, sign_in
from tests.support.payments import running_payments


def arrive(page, live_server, world):
    world.add_person("second-reviewer", password=PASSWORD)
    sign_in(page, live_server.url, "second-reviewer")
    follow(page, "Workbench")


def test_an_attempts_page_follows_its_evidence_and_keeps_what_is_typed(page, live_server, world, tmp_path):
    with running_payments(world, tmp_path) as ledger:
        attempt, errors = world.open().sent("no_response"), console_errors(page)
        arrive(page, live_server, world)
        check(page)
        follow(page, "Refund · order-1")
        page.get_by_label("Evidence").fill("Half a thou")
        press(page, "Check now")
        expect(page.get_by_text("It began before the settling time ended")).to_be_visible()
        expect(page.get_by_text("Checked: not found.")).to_be_visible()

        ledger.write_text(json.dumps({"idempotency_key": attempt["idempotency_key"], "made_at": 0, "amount": "4.00"}))
        press(page, "Check now")
        expect(page.locator("h1")).to_contain_text("Disputed")
        expect(page.get_by_role("row", name="Amount Differs 40.00 4.00")).to_be_visible()
        expect(page.get_by_label("Evidence")).to_have_value("Half a thou")
        check(page)

        page.get_by_role("radio", name="It happened").check()
        press(page, "Record what you found")
        expect(page.get_by_text("This changed after you opened it")).to_be_visible()
        press(page, "Record what you found")
        expect(page.get_by_text("4.00 USD, where 40.00 USD was approved")).to_be_visible()
        follow(page, "Workbench")
        expect(page.get_by_text("Everything is settled")).to_be_visible()
        assert errors == []


@pytest.mark.long
def test_a_newcomer_approves_a_refund_and_watches_it_settle(page, make_instance):
    instance = make_instance().start("--demo")
    instance.stop()
    # The payment service now has another port.
    instance.start("--demo")
    sign_in(page, instance.url, "reviewer", cast.PASSWORD)
    follow(page, "Review the refund")
    page.locator("[value=approve]").check()
    press(page, "Record the decision")

    expect(page.get_by_text("Succeeded, on a simulated check")).to_be_visible()
    page.get_by_role("link", name="Timeline", exact=True).click()
    expect(page.get_by_text("Casekeep reported that “refund” got no clear answer.")).to_be_visible()
    refunds = (instance.home / "demo" / "simulated-payments.jsonl").read_text().splitlines()
    assert [json.loads(line)["amount"] for line in refunds] == ["59.00"]
