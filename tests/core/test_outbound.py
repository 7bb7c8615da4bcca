import itertools
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpcore
import httpx
import pytest

from core import outbound
from core.rules import addresses


def silence_of(*arguments, **options):
    with pytest.raises(outbound.NoReply) as raised:
        outbound.call(*arguments, **options)
    return raised.value.trouble, raised.value.nothing_sent


@pytest.mark.parametrize(
    "start",
    [b"HTTP/1.0 200 OK\r\nSlow: ", b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nContent-Length: 99999\r\n\r\n"],
)
def test_an_endless_trickle_is_cut_off(stub, start):
    def trickle(heard):
        yield start
        while True:
            time.sleep(0.02)
            yield b"a"

    assert silence_of("POST", stub(trickle).url, timeout=0.5) == ("timeout", False)


def test_an_answer_is_read_up_to_the_size_limit_and_no_further(stub):
    assert len(outbound.call("GET", stub((200, b"a" * outbound.MAX_REPLY)).url).body) == outbound.MAX_REPLY
    endless = itertools.chain([b"HTTP/1.0 200 OK\r\n\r\n"], itertools.repeat(b"a" * 65536))
    assert silence_of("GET", stub(endless).url) == ("too_large", False)


def test_a_dropped_call_may_have_arrived_and_is_not_repeated(stub):
    server = stub(None)
    assert silence_of("POST", server.url) == ("dropped", False)
    assert len(server.heard) == 1


def test_what_a_call_had_not_delivered_when_it_gave_up_never_arrives(monkeypatch):
    def give_up(*arguments, **options):
        receivers.append(listener.accept()[0])
        arrived.extend(receivers[0].recv(1))
        raise httpcore.ReadTimeout

    # The body fits in the sender's buffer and not in the receiver's, so its end waits as it would for a cut link.
    body, arrived, receivers = b"a" * 8000, bytearray(), []
    monkeypatch.setattr("httpcore._backends.sync.SyncStream.read", give_up)
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        silence_of("POST", f"http://127.0.0.1:{listener.getsockname()[1]}", body=body, timeout=120)
    with receivers[0] as receiver, suppress(ConnectionResetError):
        while part := receiver.recv(len(body)):
            arrived.extend(part)
    assert arrived.startswith(b"P")
    assert body not in arrived


def test_a_refused_connection_sent_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert silence_of("POST", f"http://127.0.0.1:{deaf.getsockname()[1]}") == ("unreachable", True)


def test_only_a_get_follows_a_redirect_and_only_within_its_origin(stub):
    elsewhere = stub((200, {}))
    moves = {"/near": "/here", "/far": elsewhere.url, "/round": "/round"}
    server = stub(lambda heard: (307, {}, {"Location": moves[heard.path]}) if heard.path in moves else (200, {}))

    assert outbound.call("GET", f"{server.url}/near").status == 200
    assert outbound.call("POST", f"{server.url}/near").status == 307
    assert outbound.call("GET", f"{server.url}/far").status == 307
    assert outbound.call("GET", f"{server.url}/round").status == 307
    assert elsewhere.heard == []


def test_retry_after_is_read_as_seconds_or_a_date_and_bounded():
    def read(said):
        return outbound.Answer(429, httpx.Headers({"Retry-After": said}), b"").retry_after

    past, distant = (format_datetime(datetime.now(UTC) + timedelta(days=days), usegmt=True) for days in (-1, 9))
    assert [*map(read, ["7", past, distant, "9" * 400, "soon", "-1", ""])] == [7, 0, 86400, 86400, None, None, None]


def test_the_address_rule_refuses_link_local_in_every_spelling_and_allows_private_networks():
    refused = ["169.254.0.7", "fe80::1", "fe80::1%eth0", "::ffff:169.254.0.7", "64:ff9b::a9fe:7", "2002:a9fe:7::"]
    assert all(map(addresses.is_refused, [*refused, "0.0.0.0", "224.0.0.1"]))
    assert not any(map(addresses.is_refused, ["127.0.0.1", "::1", "10.0.0.7", "192.0.2.7"]))


@pytest.mark.parametrize(
    "url",
    ["http://169.254.0.7/", "http://[fe80::1]/", "file:///a", "http://a:b@a.test", "http://{subject}.test", "a.test"],
)
def test_the_url_rule_refuses_what_no_setting_should_hold(url):
    with pytest.raises(ValueError, match=r"Give|Put"):
        addresses.check_url(url)
