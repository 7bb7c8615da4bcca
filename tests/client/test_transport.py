import asyncio
import logging
import os
import pickle

import pytest

from casekeep_client import Blocked, CasekeepError, Client, Invalid, NotFound, Unavailable, transport
from tests.client.conftest import lose_reply, raised


def test_errors_are_typed_and_carry_their_remedies(casekeep, world):
    work = world.open()
    with pytest.raises(Invalid) as invalid:
        casekeep.request("POST", "/cases", {"workflow": "refunds"})
    assert list(invalid.value.errors) == ["objective"]
    with pytest.raises(NotFound):
        casekeep.request("GET", f"/attempts/{work.id}")
    with pytest.raises(Blocked) as blocked:
        casekeep.request("POST", f"{work.path}/heartbeat", {"lease": "an earlier one"})
    copy = pickle.loads(pickle.dumps(blocked.value))
    assert (copy.codes, copy.status) == ({"lease_lost"}, 409)
    assert copy.blockers[0].remedy in str(copy)


def test_a_write_whose_reply_is_lost_is_made_once(network, world):
    network.on("/cases", lose_reply)
    network.client.request("POST", "/cases", {"workflow": "refunds", "objective": "Refund a lamp."})
    # One async client serves one loop after another.
    for _ in range(2):
        found = asyncio.run(network.client.aio.request("GET", "/cases", params={"status": None}))
        assert len(found["results"]) == 1


def test_a_request_is_repeated_under_one_key_for_as_long_as_is_allowed(stub, monkeypatch):
    busy = 409, {"code": "idempotency_in_progress", "detail": "Still running."}, {"Retry-After": 1}
    answers = [None, (502, b"<html>"), (429, b"", {"Retry-After": 7}), busy, (504, b""), (200, {"id": 1})]
    server, pauses = stub(lambda heard: answers.pop(0)), []
    monkeypatch.setattr(transport, "sleep", lambda seconds: pauses.append(seconds) or ())
    client = Client(server.url, "token", retry_for=600)
    assert client.request("POST", "/cases", {}) == {"id": 1}
    assert len({heard.headers["Idempotency-Key"] for heard in server.heard}) == 1
    assert (pauses[0], pauses[2], pauses[3]) == (0, 7, 1)

    answers += [(503, b"", {"Retry-After": 3600}), (200, b"<html>")]
    raised(Unavailable, client.request, "GET", "/cases")
    assert "Check the address" in str(raised(CasekeepError, client.request, "GET", "/cases"))


def test_a_lists_next_is_followed_at_the_clients_own_address(stub):
    server, other = stub((200, {})), stub()
    Client(server.url, "token").request("GET", f"{other.url}/api/v1/cases?cursor=2%3Aa", params={"limit": 1})
    assert (server.heard[0].query, other.heard) == ({"cursor": "2:a", "limit": "1"}, [])


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "http://127.0.0.1:8ooo", "http:///x", "http://127.0.0.1/?next=/a"])
def test_a_mistyped_address_is_refused_at_once(url):
    assert "CASEKEEP_URL" in str(raised(ValueError, Client, url, "token"))


def test_settings_come_from_the_environment(stub, monkeypatch):
    server = stub((200, {}))
    assert "CASEKEEP_URL" in str(raised(ValueError, Client))
    monkeypatch.setenv("CASEKEEP_URL", f"{server.url}/api/v1/")
    assert "CASEKEEP_TOKEN" in str(raised(ValueError, Client))
    monkeypatch.setenv("CASEKEEP_TOKEN", "made-up\n")
    Client().request("GET", "cases")
    assert (server.heard[0].path, server.heard[0].headers["Authorization"]) == ("/api/v1/cases", "Bearer made-up")


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"http_proxy": "http://{proxy}"}, True),
        ({"all_proxy": "{proxy}"}, True),
        ({"https_proxy": "http://{proxy}"}, False),
        ({"http_proxy": "http://{proxy}", "no_proxy": "example.com, 127.0.0.1"}, False),
        ({"http_proxy": "http://{proxy}", "no_proxy": "{server}"}, False),
    ],
)
def test_the_environments_proxy_is_used(stub, monkeypatch, variables, is_proxied):
    server, proxy = stub((200, {"proxied": False})), stub((200, {"proxied": True}))
    hosts = {"server": server.url.removeprefix("http://"), "proxy": proxy.url.removeprefix("http://")}
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(**hosts))
    client = Client(server.url, "token")
    assert client.request("GET", "/cases") == {"proxied": is_proxied}
    assert asyncio.run(client.aio.request("GET", "/cases")) == {"proxied": is_proxied}


def test_no_reference_reaches_the_programs_log(stub, caplog):
    caplog.set_level(logging.DEBUG)
    server = stub((200, {}))
    Client(server.url, "token").request("GET", "/cases", params={"reference": "walrus"})
    assert server.heard[0].query == {"reference": "walrus"} and "walrus" not in caplog.text
