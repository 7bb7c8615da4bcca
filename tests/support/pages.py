"""Signing in, and the checks that every page must pass in a browser."""

from axe_playwright_python.sync_playwright import Axe

from core.actions.actors import Access, add_person

PASSWORD = "a long made-up password"
PHONE = {"width": 360, "height": 740}
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


def person(name, *roles):
    return add_person(name=name, access=Access(roles=roles), password=PASSWORD, by=None)


def sign_in(page, url, name, password=PASSWORD):
    page.goto(f"{url}/accounts/login/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def accessibility_faults(page):
    results = Axe().run(page, options={"runOnly": WCAG, "resultTypes": ["violations"]})
    return [(fault["id"], node["html"]) for fault in results.response["violations"] for node in fault["nodes"]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def console_errors(page):
    """A list that fills as the page runs. It gets every missing file, and all that the security policy blocks."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    return errors
