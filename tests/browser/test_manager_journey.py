from playwright.sync_api import expect

from casekeep.demo import cast, seeding
from casekeep.demo.stories import weeks_of_work
from tests.support.pages import PASSWORD, PHONE, accessibility_faults, console_errors, scrolls_sideways, sign_in


def test_a_manager_reads_the_demos_trends_and_compares_them(live_server, page, monkeypatch):
    monkeypatch.setattr(seeding, "STORIES", [weeks_of_work])
    seeding.seed()
    errors = console_errors(page)
    sign_in(page, live_server.url, "manager", cast.PASSWORD)
    expect(page.get_by_role("heading", level=1)).to_have_text("Now")
    page.get_by_role("link", name="Metrics", exact=True).click()

    expect(page.locator("svg.trend:has(polyline)")).to_have_count(11)
    stale = page.get_by_role("region", name="Resumed on outdated information")
    stale.get_by_text("As a table").click()
    expect(stale.get_by_role("row")).to_have_count(7)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)

    page.get_by_role("link", name="behind abandoned cases").click()
    expect(page.get_by_role("row").filter(has_text="100%")).to_have_count(1)
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)

    page.go_back()
    page.get_by_role("link", name="Prior process").click()
    page.get_by_label("Metric").select_option("correction_effort")
    page.get_by_label("Value").fill("0.4")
    page.get_by_label("Sample size").fill("90")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row").filter(has_text="Corrections by people")).to_contain_text("0.4 per case")
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)
    assert errors == []


def test_now_shows_a_freeze_that_begins_while_it_is_open(live_server, world, page):
    world.add_person("me", roles=["manager"], password=PASSWORD)
    page.clock.install()
    sign_in(page, live_server.url, "me")
    expect(page.get_by_role("heading", level=1)).to_have_text("Now")

    world.admin.post("/freezes", reason="An incident.")
    page.clock.run_for(30_000)

    expect(page.get_by_text("Sending is frozen")).to_be_visible()
