import re
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.test_admin_journeys import check, follow, press
from tests.support.pages import console_errors, person, sign_in

MANUAL = Path(__file__).parents[2] / "docs" / "callbacks.md"


def test_an_administrator_sets_up_callbacks_and_rotates_the_secret(page, live_server, world):
    example = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], example)

    def generate():
        page.get_by_label("Generate a new secret").check()
        press(page, "Save")
        secret = page.locator("#secret").inner_text()
        check(page)
        follow(page, "Done", "Callbacks")
        assert secret not in page.content()
        return secret

    def tell(secret, key):
        return example["tell_casekeep"](address, secret, uuid4().hex, key, datetime.now(UTC))["result"]

    key = world.open().sent("no_response")["idempotency_key"]
    person("administrator", "admin")
    errors = console_errors(page)
    sign_in(page, live_server.url, "administrator")
    follow(page, "Destinations", "payments", "Callbacks")
    address = page.locator("#address").inner_text()
    page.get_by_label("Standard Webhooks").check()
    old = generate()
    assert tell(old, "someone else's") == "parked"
    new = generate()
    expect(page.get_by_role("main")).to_contain_text("1 callback matching no attempt")
    check(page)

    page.get_by_label("Secret 1").check()
    press(page, "Save")
    expect(page.get_by_text("The callback settings are saved.")).to_be_visible()
    with pytest.raises(httpx.HTTPStatusError, match="401"):
        tell(old, key)
    assert tell(new, key) == "recorded"
    assert errors == []
