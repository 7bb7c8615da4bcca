"""Outbound HTTP, bounded in time and size. It never retries: one call is at most one transmission."""

import functools
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any

import httpx

from core.errors import Invalid
from core.rules import addresses, jsontext

MAX_REPLY = 1024 * 1024
MAX_REDIRECTS = 3
MAX_RETRY_AFTER = 24 * 60 * 60


class Trouble(StrEnum):
    BAD_URL = "bad_url"
    REFUSED_ADDRESS = "refused_address"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    DROPPED = "dropped"
    TOO_LARGE = "too_large"


class NoReply(Exception):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble)
        self.trouble = trouble

    @property
    def nothing_sent(self) -> bool:
        return self.trouble in (Trouble.BAD_URL, Trouble.REFUSED_ADDRESS, Trouble.UNREACHABLE)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes

    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return jsontext.parse(self.body)
        except Invalid:
            return None

    @property
    def retry_after(self) -> int | None:
        said = self.headers.get("Retry-After", "").strip()
        try:
            seconds = (
                int(said) if said.isdecimal() else (parsedate_to_datetime(said) - datetime.now(UTC)).total_seconds()
            )
        except (ValueError, TypeError):
            return None
        return max(0, round(min(seconds, MAX_RETRY_AFTER)))


def call(
    method: str, url: str, *, headers: Mapping[str, str] | None = None, body: bytes | None = None, timeout: float = 10
) -> Answer:
    """`timeout` bounds the whole call. Only a GET follows redirects, and only within its own origin."""
    deadline = time.monotonic() + timeout
    try:
        target = httpx.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            answer = _transmit(method, target, headers or {}, body, deadline)
            if method != "GET" or not 300 <= answer.status < 400 or "Location" not in answer.headers:
                break
            following = target.join(answer.headers["Location"])
            if (following.scheme, following.netloc) != (target.scheme, target.netloc):
                break
            target = following
    except httpx.InvalidURL:
        raise NoReply(Trouble.BAD_URL) from None
    return answer


def _transmit(method: str, url: httpx.URL, headers: Mapping[str, str], body: bytes | None, deadline: float) -> Answer:
    # Compression would let a small reply grow past the limit before it could be measured.
    sent = httpx.Headers({"User-Agent": "Casekeep", "Accept-Encoding": "identity", "Host": url.netloc.decode()})
    sent.update(headers)
    # It connects to the address that was checked, so a second look-up cannot give another.
    for address in _addresses(url):
        left = deadline - time.monotonic()
        if left <= 0:
            break
        try:
            with httpx.Client(verify=_tls(), trust_env=False, timeout=left) as client, _cut_off(left) as trace:
                extensions = {"sni_hostname": url.raw_host.decode(), "trace": trace}
                pinned = url.copy_with(host=address)
                with client.stream(method, pinned, headers=sent, content=body, extensions=extensions) as response:
                    return Answer(response.status_code, response.headers, _read(response, deadline))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
        except httpx.HTTPError:
            raise NoReply(Trouble.TIMEOUT if time.monotonic() >= deadline else Trouble.DROPPED) from None
    raise NoReply(Trouble.UNREACHABLE)


def _addresses(url: httpx.URL) -> list[str]:
    if url.scheme not in ("http", "https"):
        raise NoReply(Trouble.BAD_URL)
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NoReply(Trouble.UNREACHABLE) from None
    resolved = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if any(map(addresses.is_refused, resolved)):
        raise NoReply(Trouble.REFUSED_ADDRESS)
    return resolved


def _read(response: httpx.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_REPLY:
            raise NoReply(Trouble.TOO_LARGE)
    # A body that ends when its connection does looks whole even if it was cut off.
    if time.monotonic() >= deadline:
        raise NoReply(Trouble.TIMEOUT)
    return bytes(body)


@contextmanager
def _cut_off(seconds: float) -> Iterator[Any]:
    """Shut the connection after `seconds`. httpx times each read alone, which a trickle of bytes never trips."""
    sockets: list[socket.socket] = []

    def trace(event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            sockets.append(info["return_value"].get_extra_info("socket").dup())

    def shut() -> None:
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, shut)
    timer.start()
    try:
        yield trace
    finally:
        timer.cancel()
        for each in sockets:
            each.close()


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
