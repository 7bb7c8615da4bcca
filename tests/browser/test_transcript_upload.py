import re

from django.urls import reverse
from playwright.sync_api import expect

from casekeep.integrations.transcripts import views
from cases.models import Case
from tests.casekeep.integrations.transcripts.samples import lines, runs
from tests.support.pages import PHONE, accessibility_faults, console_errors, person, scrolls_sideways, sign_in


def test_a_reviewer_previews_a_file_and_then_imports_it(page, live_server, monkeypatch):
    # One run to a request, so that the page has to carry on by itself.
    monkeypatch.setattr(views, "SECONDS_PER_REQUEST", -1)
    person("reviewer", "reviewer")
    sign_in(page, live_server.url, "reviewer")
    page.goto(live_server.url + reverse("import-transcripts"))
    errors = console_errors(page)
    file = {"name": "runs.jsonl", "mimeType": "text/plain", "buffer": (lines(runs(3)) + "{oops\n").encode()}
    page.get_by_label("Transcript file").set_input_files(file)
    page.get_by_label("Workflow").fill("support")
    page.get_by_role("button", name="Preview").click()

    result, confirm = page.locator("#result"), page.get_by_role("button", name="Import 3 cases")
    expect(result).to_contain_text("Please refund order A-17")
    expect(result).to_contain_text("Line 4: This is not valid JSON")
    expect(result).to_contain_text(re.compile(r"Reads\s*3"))
    assert not Case.objects.exists()
    page.set_viewport_size(PHONE)
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)

    page.get_by_label("Count accepted writes as succeeded").check()
    expect(confirm).to_be_hidden()
    page.get_by_role("button", name="Preview").click()
    expect(result).to_contain_text("Succeeded writes")
    confirm.click()
    expect(result).to_contain_text("Imported 3 cases into support.")
    assert Case.objects.filter(attempts__status="succeeded").count() == 3
    assert errors == []


def test_an_import_goes_on_after_the_network_was_cut(page, live_server, monkeypatch):
    monkeypatch.setattr(views, "SECONDS_PER_REQUEST", -1)
    person("reviewer", "reviewer")
    sign_in(page, live_server.url, "reviewer")
    page.goto(url := live_server.url + reverse("import-transcripts"))
    file = {"name": "runs.jsonl", "mimeType": "text/plain", "buffer": lines(runs(3)).encode()}
    page.get_by_label("Transcript file").set_input_files(file)
    page.get_by_label("Workflow").fill("support")
    page.get_by_role("button", name="Preview").click()
    confirm, passes = page.locator("button[value=import]"), iter([True, False])
    expect(confirm).to_be_visible()
    page.route(url, lambda route: route.continue_() if next(passes, True) else route.abort())
    confirm.click()
    page.get_by_role("button", name="See what is left").click()
    confirm.click()
    expect(page.get_by_text("Imported 2 cases into support")).to_be_visible()
    assert Case.objects.count() == 3
