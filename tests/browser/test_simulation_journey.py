"""A team drafts a policy on real transcripts, before it has connected an agent."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from cases.models import Case, Workflow
from core.rules.roles import STAFF
from tests.support.pages import PHONE, accessibility_faults, console_errors, person, scrolls_sideways, sign_in

RUNS = {"tau-bench-airline.json": 200, "tau2-bench-retail.json": 40}
AMOUNTS = {"send_certificate": "amount", "book_reservation": "payment_methods.amount"}
IMPORT_MILLISECONDS = 180_000


@pytest.mark.long
def test_real_runs_are_imported_and_a_draft_policy_is_simulated_on_them(page, live_server, corpus):
    person("lead", *STAFF)
    sign_in(page, live_server.url, "lead")
    errors = console_errors(page)
    for name, runs in RUNS.items():
        page.goto(live_server.url + reverse("import-transcripts"))
        page.get_by_label("Transcript file").set_input_files(corpus / name)
        page.get_by_label("Workflow").fill("support")
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name=f"Import {runs} cases").click(timeout=IMPORT_MILLISECONDS)
        expect(page.locator("#result")).to_contain_text(f"Imported {runs} cases", timeout=IMPORT_MILLISECONDS)
    assert Case.objects.count() == 240

    page.get_by_role("link", name="Simulation").click()
    page.get_by_role("link", name="support").click()
    expect(page.locator("#headline")).to_contain_text("Of 361 proposals, 0 would have gone through")
    page.get_by_role("link", name="Edit policy").click()
    default = page.locator("details.rule", has_text="Any other action")
    default.locator("summary").first.click()
    default.get_by_text("Tiers, such as").click()
    tier = default.get_by_role("group", name="New tier")
    tier.get_by_label("Approval", exact=True).select_option("0")
    tier.get_by_label("Up to").fill("200")
    tier.get_by_label("Currency").fill("USD")
    page.get_by_role("button", name="Simulate first").click()

    for tool, argument in AMOUNTS.items():
        page.get_by_label(f"Amount argument of {tool}").fill(argument)
        page.get_by_label(f"Currency of {tool}").fill("USD")
    page.get_by_role("button", name="Use these amounts").click()
    expect(page.locator("#headline")).to_contain_text("Nobody approved or refused 12 of them")
    # All 8 certificates, and the 4 bookings whose payments add up to 200 or less.
    page.get_by_role("link", name="12 would have gone through").click()
    expect(page.locator("#rows tbody tr")).to_have_count(12)
    expect(page.locator("#rows")).to_contain_text("199.00 USD")
    page.get_by_role("link", name="Need a person 349").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#rows")).to_contain_text("51\N{EN DASH}100 of 349")
    page.get_by_text("Amounts in imported transcripts").click()
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)

    assert Workflow.objects.get().version == 0
    page.get_by_role("button", name="Save this policy").click()
    expect(page.get_by_text("The policy is in force, as version 1.")).to_be_visible()
    assert Workflow.objects.get().policy.default.tiers[0].up_to.amount == 200
    assert errors == []
