from playwright.sync_api import expect

from retention.models import Record
from tests.browser.test_admin_journeys import check, follow, press
from tests.retention.test_class_pages import add_class
from tests.retention.test_erasure import is_kept
from tests.support.pages import console_errors, person, sign_in


def test_a_reviewer_corrects_a_record_and_replaces_its_stale_summary_in_the_admin(new_page, live_server, world):
    case, other = world.open(), world.open()
    address = case.record({"street": "14 Example Road", "floor": 2}, kind="address")
    summary = other.record("Collect it from number 14.", kind="summary", parents=[address["id"]])
    other.record([0.1, 0.2], kind="embedding", parents=[summary["id"]])
    case.record("Number 14.", kind="cache", parents=[address["id"]])
    person("editor", "reviewer")
    page = new_page(color_scheme="dark")
    errors = console_errors(page)
    sign_in(page, live_server.url, "editor")
    follow(page, "Records", f"Address {address['id'][:8]}", "Correct")
    expect(page.get_by_text("3 other records will be stale")).to_be_visible()
    page.get_by_label("Street").fill("41 Example Road")
    page.get_by_label("Reason").fill("The digits were swapped.")
    check(page)
    press(page, "Correct")
    expect(page.get_by_text("2 open cases must refresh")).to_be_visible()
    expect(page.locator("ins")).to_have_text("41 Example Road")
    check(page)
    follow(page, "Records", "Stale", f"Summary {summary['id'][:8]}", "Replace it with one built on current parents")
    expect(page.get_by_text("41 Example Road")).to_be_visible()
    page.get_by_label("Content").fill("Collect it from number 41.")
    page.get_by_label("Reason").fill("The address was corrected.")
    check(page)
    press(page, "Replace")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Current")
    assert Record.objects.get(series=summary["id"]).content == "Collect it from number 41."
    assert errors == []


def test_privacy_staff_see_the_effect_of_a_review_and_then_destroy(page, live_server, world):
    add_class(world, action="review", period="PT0S")
    case = world.open()
    old, wanted = (case.record(text, retention_class="contract") for text in ("An old quote.", "A signed quote."))
    summary = case.record(kind="summary", parents=[old["id"]])
    person("steward", "privacy")
    errors = console_errors(page)
    sign_in(page, live_server.url, "steward")
    follow(page, "Disposition review")
    page.get_by_label("All on this page").check()
    page.get_by_label("A signed quote.").uncheck()
    page.get_by_role("radio", name="Destroy").check()
    press(page, "Show the effect")
    expect(page.get_by_text("2 records would be destroyed at once")).to_be_visible()
    check(page)
    press(page, "Destroy")
    page.get_by_label("A signed quote.").check()
    page.get_by_role("radio", name="Extend").check()
    page.get_by_label("Extend until").fill(world.later(days=90)[:10])
    press(page, "Show the effect")
    press(page, "Extend")
    expect(page.get_by_text("Nothing is due for review")).to_be_visible()
    world.run("expiry")
    assert [is_kept(each) for each in (old, summary, wanted)] == [False, False, True]
    assert errors == []
