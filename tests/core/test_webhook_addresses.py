"""Where holders' and people's messages may go, and in what form. Every server here is on loopback."""

import json
import socket

import httpx
import pytest

from casekeep.dashboard.notices import preference_actions
from core import outbound
from core.models import Webhook
from core.rules import addresses


@pytest.fixture
def resolve(monkeypatch):
    """Makes `inside.test` resolve to these addresses."""
    real = socket.getaddrinfo

    def to(*found):
        def fake(host, *more, **options):
            return [
                each for name in (found if host == "inside.test" else [host]) for each in real(name, *more, **options)
            ]

        monkeypatch.setattr(socket, "getaddrinfo", fake)

    return to


def notify(world, url):
    preference_actions.set_webhook(url=url, by=world.reviewer.actor)
    preference_actions.send_test(by=world.reviewer.actor)
    world.run("propagation")


@pytest.mark.parametrize(
    "address", ["10.0.0.1", "100.64.0.1", "::1", "fd00::1", "::ffff:192.168.0.1", "64:ff9b::a00:1"]
)
def test_what_counts_as_private(address):
    assert addresses.is_private(address)
    assert not any(map(addresses.is_private, ["8.8.8.8", "2606:4700::1", "64:ff9b::808:808"]))


def test_in_production_a_private_address_is_refused_when_it_is_given(world, settings, stub):
    settings.PRIVATE_WEBHOOKS, url = False, stub((200, {})).url
    for each in (url, url.replace("127.0.0.1", "localhost")):
        assert "CASEKEEP_WEBHOOK_HOSTS" in world.privacy.put("/holders/index", 400, url=each)["errors"]["url"][0]
    settings.WEBHOOK_HOSTS = ["127.0.0.1"]
    world.privacy.put("/holders/index", url=url)


def test_in_production_a_name_that_leads_inside_is_reached_only_once_it_is_listed(world, settings, stub, resolve):
    settings.PRIVATE_WEBHOOKS, server = False, stub((200, {}))
    resolve("127.0.0.1")
    notify(world, f"http://inside.test:{server.server_port}/")
    assert (server.heard, Webhook.objects.get().trouble) == ([], "private_address")
    settings.WEBHOOK_HOSTS = ["inside.test"]
    world.wait(minutes=1)
    world.run("propagation")
    assert [heard.body["type"] for heard in server.heard] == ["notice.test"]


def test_an_address_that_never_answers_leaves_time_for_the_next(stub, monkeypatch, resolve):
    server, connect, allowed = stub((200, {})), socket.create_connection, []

    def silent_at_first(address, timeout, **options):
        allowed.append(timeout)
        if len(allowed) == 1:
            raise TimeoutError
        return connect(address, timeout, **options)

    resolve("127.0.0.2", "127.0.0.1")
    monkeypatch.setattr(socket, "create_connection", silent_at_first)
    assert outbound.call("POST", f"http://inside.test:{server.server_port}/", timeout=90).status == 200
    assert allowed[0] <= 30 < allowed[1]


@pytest.mark.parametrize(
    ("url", "fields"),
    [
        ("https://chat.googleapis.com/v1/spaces/AA/messages?key=k&token=t%3D", {"text"}),
        ("https://discord.com/api/webhooks/1/a?thread_id=3&template=/no/file", {"content", "tts", "wait"}),
        ("https://a.logic.azure.com/workflows/b/triggers/manual/paths/invoke?sv=1.0&sig=c", {"type", "attachments"}),
        ("https://chat.example.com/hooks/1", {"type", "timestamp", "data", "text"}),
    ],
)
def test_each_chat_tool_gets_the_body_that_it_takes_through_the_outbox(world, monkeypatch, url, fields):
    posts = []

    def call(method, url, *, body, **options):
        posts.append((url, json.loads(body)))
        return outbound.Answer(204, httpx.Headers(), b"")

    monkeypatch.setattr(outbound, "call", call)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("Only the outbox may call out."))
    notify(world, url)
    [(posted_to, body)] = posts
    assert (posted_to, set(body)) == (url, fields)
    assert "/notices/" in json.dumps(body)
