from django.urls import reverse
from playwright.sync_api import expect

from retention.models import RetentionClass
from tests.support.pages import PHONE, accessibility_faults, console_errors, person, scrolls_sideways, sign_in

SCHEDULE = """Our schedule

Ref;Title;Shelf life;Trigger;Disposition
FIN-1;Invoices;7;Case closed;Destroy
HR-2;Résumés <b>;7-Apr;Created;Destroy
GOV-3;Board minutes;15;Created;Permanent
"""


def choose(page, label, option):
    """New fields send their changes only once htmx has settled them."""
    expect(page.locator(".htmx-settling, .htmx-request")).to_have_count(0)
    page.get_by_label(label).select_option(option)


def test_privacy_staff_map_a_column_say_the_unit_and_import(page, live_server):
    person("privacy", "privacy")
    sign_in(page, live_server.url, "privacy")
    page.goto(live_server.url + reverse("import-schedule"))
    errors, preview = console_errors(page), page.locator("#preview")
    file = {"name": "schedule.csv", "mimeType": "text/csv", "buffer": SCHEDULE.encode("cp1252")}
    page.get_by_label("Schedule file").set_input_files(file)
    expect(preview).to_contain_text("A schedule needs a period column")
    choose(page, "Period column", "Shelf life")
    expect(preview).to_contain_text("“7” has no unit")
    choose(page, "Bare numbers are", "years")
    expect(page.get_by_role("row", name="Invoices")).to_contain_text("7 years")
    expect(preview).to_contain_text("Résumés <b>")
    assert not RetentionClass.objects.filter(code="FIN-1").exists()
    page.set_viewport_size(PHONE)
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)

    page.get_by_role("button", name="Import 3 classes").click()
    expect(page.get_by_text("The schedule is imported. Classes: 3 new")).to_be_visible()
    saved = RetentionClass.objects.filter(code__contains="-").order_by("code").values_list("period", "action")
    assert list(saved) == [("P7Y", "erase"), ("", "keep"), ("", "review")]
    assert errors == []
