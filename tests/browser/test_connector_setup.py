from playwright.sync_api import expect

from reconciliation.actions.destinations import DestinationSettings, set_destination
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of
from tests.browser.test_admin_journeys import check, follow, press
from tests.support.ledger import running_ledger
from tests.support.pages import console_errors, person, sign_in


def add_row(page, group, **values):
    rows = page.get_by_role("group", name=group, exact=True).first
    rows.get_by_role("button", name="Add a row").click()
    for label, value in values.items():
        rows.get_by_label(label).last.fill(value)


def test_an_administrator_sets_up_an_http_connector_and_tests_it(page, live_server, tmp_path):
    person("administrator", "admin")
    set_destination(name="payments", settings=DestinationSettings(), by=None)
    errors = console_errors(page)
    sign_in(page, live_server.url, "administrator")
    with running_ledger(tmp_path / "ledger") as ledger:
        follow(page, "Destinations", "payments", "Set up a connector")
        expect(page.get_by_label("URL to send to")).to_be_hidden()
        page.get_by_role("checkbox", name="Send effects").check()
        page.get_by_label("URL to send to").fill(f"{ledger.url}/effects")
        add_row(page, "Body", Field="refund.amount", Value="{amount}")
        page.get_by_role("checkbox", name="Read effects back").check()
        page.get_by_label("URL to read from").fill(f"{ledger.url}/effects?reference={{idempotency_key}}")
        add_row(page, "Headers", Name="X-Key", Value="a made-up key")
        check(page)
        press(page, "Save")

        press(page, "Test the connection")
        expect(page.get_by_text("The test failed. The answer was empty, a list")).to_be_visible()
        follow(page, "Edit the connector")
        assert "a made-up key" not in page.content()
        page.get_by_role("checkbox", name="Search a list").check()
        page.get_by_label("List field").fill("")
        press(page, "Save")
        expect(page.get_by_text("Set readback.search.paging").first).to_be_visible()
        follow(page, "Edit the connector")
        page.get_by_label("How the list is paged").select_option("none")
        press(page, "Save")
        press(page, "Test the connection")
        expect(page.get_by_text("The destination answered, and nothing was written.")).to_be_visible()
        check(page)
        assert ledger.entries() == []

    saved = connector_of(Connection.objects.get()).settings
    assert saved.send.body == {"refund": {"amount": "{amount}"}}
    assert saved.headers["X-Key"].get_secret_value() == "a made-up key"
    follow(page, "Status", "Freeze payments")
    page.get_by_label("Reason").fill("A drill.")
    press(page, "Freeze sending")
    expect(page.get_by_text("Nothing new is sent to payments")).to_be_visible()
    check(page)
    assert errors == []
