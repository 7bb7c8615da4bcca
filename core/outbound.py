"""Outbound HTTP, bounded in time and size. It never retries: one call is at most one transmission."""

import functools
import socket
import ssl
import struct
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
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
    PRIVATE_ADDRESS = "private_address"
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
        return self.trouble in (Trouble.BAD_URL, Trouble.REFUSED_ADDRESS, Trouble.PRIVATE_ADDRESS, Trouble.UNREACHABLE)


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
        header = self.headers.get("Retry-After", "").strip()
        try:
            seconds = int(header) if header.isdecimal() else _seconds_until(parsedate_to_datetime(header))
        except (ValueError, TypeError, OverflowError):
            return None
        return max(0, round(min(seconds, MAX_RETRY_AFTER)))


def _seconds_until(when: datetime) -> float:
    """HTTP's dates are in UTC, even in the form that names no zone."""
    return (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


_collected: ContextVar[list[Answer] | None] = ContextVar("collected", default=None)


@contextmanager
def uncached() -> Iterator[list[Answer]]:
    """Send `no-cache` with every call in the block. Yields their answers, to check that no cache served them."""
    answers: list[Answer] = []
    token = _collected.set(answers)
    try:
        yield answers
    finally:
        _collected.reset(token)


def call(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = 10,
    public_only: bool = False,
) -> Answer:
    """`timeout` bounds the whole call. Only a GET follows redirects, and only within its own origin."""
    deadline = time.monotonic() + timeout
    if (collected := _collected.get()) is not None:
        headers = {"Cache-Control": "no-cache", "Pragma": "no-cache", **(headers or {})}
    try:
        target = httpx.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            answer = _transmit(method, target, _addresses(target, public_only), headers or {}, body, deadline)
            if method != "GET" or not 300 <= answer.status < 400 or "Location" not in answer.headers:
                break
            location = target.join(answer.headers["Location"])
            if (location.scheme, location.netloc) != (target.scheme, target.netloc):
                break
            target = location
    except httpx.InvalidURL:
        raise NoReply(Trouble.BAD_URL) from None
    if collected is not None:
        collected.append(answer)
    return answer


def _transmit(
    method: str, url: httpx.URL, resolved: list[str], headers: Mapping[str, str], body: bytes | None, deadline: float
) -> Answer:
    # Compression would let a small reply grow past the limit before it could be measured.
    sent = httpx.Headers({"User-Agent": "Casekeep", "Accept-Encoding": "identity", "Host": url.netloc.decode()})
    sent.update(headers)
    # It connects to the address that was checked, so a second look-up cannot give another.
    for tried, address in enumerate(resolved):
        left = deadline - time.monotonic()
        if left <= 0:
            break
        # An address that never answers leaves time for those after it.
        limits = httpx.Timeout(left, connect=left if tried == len(resolved) - 1 else left / 3)
        try:
            with httpx.Client(verify=_tls(), trust_env=False, timeout=limits) as client, _closed_after(left) as trace:
                extensions = {"sni_hostname": url.raw_host.decode(), "trace": trace}
                pinned = url.copy_with(host=address)
                with client.stream(method, pinned, headers=sent, content=body, extensions=extensions) as response:
                    return Answer(response.status_code, response.headers, _read(response, deadline))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
        except httpx.HTTPError:
            raise NoReply(Trouble.TIMEOUT if time.monotonic() >= deadline else Trouble.DROPPED) from None
    raise NoReply(Trouble.UNREACHABLE)


def _addresses(url: httpx.URL, public_only: bool) -> list[str]:
    if url.scheme not in ("http", "https"):
        raise NoReply(Trouble.BAD_URL)
    return resolve(url.raw_host.decode(), public_only=public_only)


def resolve(host: str, *, public_only: bool) -> list[str]:
    """A host's addresses, if all of them may be called."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NoReply(Trouble.UNREACHABLE) from None
    resolved = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if any(map(addresses.is_refused, resolved)):
        raise NoReply(Trouble.REFUSED_ADDRESS)
    if public_only and any(map(addresses.is_private, resolved)):
        raise NoReply(Trouble.PRIVATE_ADDRESS)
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
def _closed_after(seconds: float) -> Iterator[Any]:
    """Shut the connection after `seconds`. httpx times each read alone, which a trickle of bytes never trips.

    Until an answer begins, closing it also discards what is still unsent. The kernel would go on trying for minutes,
    and a send could arrive over a mended link after it had been found absent and made again.
    """
    with shut_after(seconds) as sockets:

        def trace(event: str, info: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                sockets.append(info["return_value"].get_extra_info("socket").dup())
                _discard_on_close(sockets[-1], True)
            elif event == "http11.receive_response_headers.complete":
                _discard_on_close(sockets[-1], False)

        yield trace


def _discard_on_close(connection: socket.socket, discard: bool) -> None:
    # Some systems refuse options on a connection that has been reset.
    with suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", discard, 0))


@contextmanager
def shut_after(seconds: float) -> Iterator[list[socket.socket]]:
    """Yields a list. Sockets put in it are shut down after `seconds`, and closed when the block ends."""
    sockets: list[socket.socket] = []

    def shut() -> None:
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, shut)
    timer.start()
    try:
        yield sockets
    finally:
        timer.cancel()
        for each in sockets:
            each.close()


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
