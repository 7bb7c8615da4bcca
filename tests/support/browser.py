"""A Playwright `page` in the machine's own Chromium. Use it with `live_server` or `instance`."""

import os
import shutil

import pytest
from playwright.sync_api import Locator, expect, sync_playwright

# The shell has no windows or toolbars to make, so it opens a page in a third of the time.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
# Only a test that fails waits this long. Playwright's own 5 seconds are less than a busy machine can take for a page.
TIMEOUT_MILLISECONDS = 120_000

expect.set_options(timeout=TIMEOUT_MILLISECONDS)


def chromium_path():
    for name in filter(None, [os.environ.get("CASEKEEP_CHROMIUM"), *PROGRAMS]):
        if path := shutil.which(name):
            return path
    pytest.fail("Chromium was not found. Run scripts/test, or set CASEKEEP_CHROMIUM.")


def click_and_load(locator, *, click=Locator.click, **options):
    """Playwright's click returns as soon as the next page begins, when its styles and scripts may still be missing."""
    click(locator, **options)
    locator.page.wait_for_load_state()


@pytest.fixture(scope="module")
def browser():
    """Kept for one module only: while Playwright's event loop runs, `asyncio.run` cannot."""
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Django takes that loop for an async caller, and would refuse the test's own queries.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        patch.setattr(Locator, "click", click_and_load)
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Opens pages that share no cookies. Takes Playwright's options, such as `color_scheme`."""
    contexts, errors = [], []

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.on("weberror", lambda error: errors.append(error.error))
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors, "a script on the page raised an error"


@pytest.fixture
def page(new_page):
    return new_page()
