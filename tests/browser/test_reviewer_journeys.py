from playwright.sync_api import expect

from tests.browser.test_admin_journeys import check, follow, press
from tests.support.pages import PASSWORD, console_errors, sign_in
from tests.support.reviewing import busy_case


def arrive(page, live_server, world, work):
    world.add_person("second-reviewer", password=PASSWORD)
    sign_in(page, live_server.url, "second-reviewer")
    page.goto(f"{live_server.url}/cases/{work.id}/")


def test_a_reviewer_clears_a_case_by_following_its_lead(page, live_server, world):
    work, errors = busy_case(world), console_errors(page)
    arrive(page, live_server, world, work)
    check(page)
    follow(page, "Reconcile")
    expect(page.locator("input:checked")).to_have_count(0)
    page.get_by_role("radio", name="It happened").check()
    page.get_by_label("Evidence").fill("Ledger entry 17.")
    check(page)
    press(page, "Record what you found")
    follow(page, "Decide the conflict")
    page.get_by_label("Reading 1").check()
    page.get_by_label("Reason").fill("The courier's photo shows it.")
    press(page, "Record the decision")
    follow(page, "Review the proposal")
    expect(page.get_by_label("Amount to approve")).to_be_hidden()
    page.get_by_label("Approve less").check()
    page.get_by_label("Amount to approve").fill("20")
    check(page)
    press(page, "Record the decision")
    expect(page.get_by_text("You approved revision 3 of “credit” for 20.00 USD")).to_be_visible()
    assert [work.outcome(key)["next"] for key in ("refund", "credit")] == ["done", "dispatch"]
    assert errors == []


def test_a_reviewer_adds_an_outcome_and_completes_it_by_hand(new_page, live_server, world):
    work, page = world.open(objective="Two\nlines\0"), new_page(color_scheme="dark")
    arrive(page, live_server, world, work)
    follow(page, "Amend")
    page.get_by_label("Remove").check()
    press(page, "Add an outcome")
    page.get_by_label("Key").last.fill("call")
    page.get_by_label("Description").last.fill("Call the customer.")
    page.get_by_label("Reason").fill("They want a call instead.")
    check(page)
    press(page, "Amend the task")
    follow(page, "Take over")
    press(page, "Take over")
    follow(page, "Complete without a write")
    page.get_by_label("Result").fill("Called.")
    press(page, "Complete")
    press(page, "Hand back")
    expect(page.get_by_text("No outcome is left to do")).to_be_visible()
    assert work.read()["objective"] == "Two\nlines\0"
