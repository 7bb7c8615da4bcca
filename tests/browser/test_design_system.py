import pytest
from playwright.sync_api import expect

from tests.browser.gallery import MARKUP
from tests.support.pages import PHONE, accessibility_faults, console_errors, person, scrolls_sideways, sign_in

pytestmark = pytest.mark.urls("tests.browser.gallery")


@pytest.fixture
def gallery(new_page, live_server):
    person("administrator", "admin")

    def open_gallery(**options):
        page = new_page(**options)
        sign_in(page, live_server.url, "administrator")
        page.goto(f"{live_server.url}/gallery/")
        return page

    return open_gallery


def test_every_component_is_accessible_in_light_and_dark_and_on_a_phone(gallery):
    page = gallery()
    errors = console_errors(page)
    page.reload()
    assert accessibility_faults(page) == []
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)
    assert errors == []


def test_markup_and_direction_marks_in_a_value_are_shown_as_text(gallery):
    expect(gallery().locator(".fields").first).to_contain_text(f"{MARKUP}U+202Egnp.exeU+0000")


def test_times_are_in_the_zone_of_the_browser(gallery):
    expect(gallery(timezone_id="Asia/Tokyo").locator("time").first).to_contain_text("JST")


def test_the_menu_on_a_phone_works_from_the_keyboard(gallery):
    page = gallery(viewport=PHONE)
    tokens = page.get_by_role("link", name="Tokens")
    expect(tokens).to_be_hidden()
    page.get_by_role("button", name="Menu").press("Enter")
    expect(tokens).to_be_visible()
    page.keyboard.press("Escape")
    expect(tokens).to_be_hidden()


def test_a_page_says_when_its_updates_get_no_answer(gallery):
    page = gallery()
    notice = page.get_by_text("Casekeep is not answering")
    page.context.set_offline(True)
    page.get_by_role("button", name="Refresh").click()
    expect(notice).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Refresh").click()
    expect(notice).to_be_hidden()
