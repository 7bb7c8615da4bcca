from playwright.sync_api import expect

from casekeep.integrations.casefile import checks, document
from tests.casekeep.integrations.casefile.test_case_files import busy_case
from tests.support.pages import PHONE, accessibility_faults, person, scrolls_sideways, sign_in


def test_a_manager_prints_a_case_and_downloads_its_file(page, live_server, world, tmp_path):
    case = busy_case(world)
    person("auditor", "manager")
    sign_in(page, live_server.url, "auditor")
    page.goto(f"{live_server.url}{case.path}/")
    page.get_by_role("link", name="Print or export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the case file").click()
    file = document.read(download.value.path().read_bytes())
    checks.require_consistent(file)
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)

    page.set_viewport_size({"width": 720, "height": 1000})
    page.emulate_media(media="print")
    expect(page.get_by_text(file.events[-1].hash)).to_be_visible()
    expect(page.get_by_text("Download the case file")).to_be_hidden()
    page.screenshot(path=tmp_path / "print.png", full_page=True)
