"""The manual's example connector, as a team would install it."""

import json
import re
import subprocess
import sys

import httpx

from tests.reconciliation.connectors import servers
from tests.support.instance import CHECKOUT, Instance

MANUAL = CHECKOUT / "docs" / "connectors.md"


def test_the_manuals_connector_settles_a_lost_response(world, reconcile, settings, tmp_path, monkeypatch):
    manual = MANUAL.read_text()
    (tmp_path / "tickets.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    named = {"CASEKEEP_CONNECTORS": re.search(r"`CASEKEEP_CONNECTORS=(.*?)`", manual)[1]}
    program = "import json, casekeep.settings as s; print(json.dumps(s.CONNECTORS))"
    environment = Instance(tmp_path / "home", env=named).env
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT, env=environment)
    settings.CONNECTORS = json.loads(loaded)

    with servers.proxy_to(None) as desk:

        def ticket(forward):
            sent, asked = desk.calls[0].path, desk.calls[-1].path
            return httpx.Response(200, json={"subject": "order-1"}) if asked == sent else httpx.Response(404)

        desk.rules = {"PUT": servers.drop_request, "GET": ticket}
        connector = {"type": "tickets", "url": desk.url, "token": "made-up-token"}
        assert "made-up-token" not in str(world.destination(connector=connector, brokered=True))
        attempt = world.open().sent()
        assert reconcile(attempt)["status"] == "succeeded"
    assert [call.command for call in desk.calls] == ["PUT", "GET", "GET"]
    assert {call.headers["Authorization"] for call in desk.calls} == {"Bearer made-up-token"}
