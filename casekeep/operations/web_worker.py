"""gunicorn's threaded worker, made to time out slow clients, hold replies, and say when it is about to hang up."""

import errno
import selectors
import socket
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from gunicorn.http import message
from gunicorn.http.body import LengthReader
from gunicorn.workers.gthread import ThreadWorker

from casekeep.operations import held_replies, memory
from casekeep.operations.held_replies import Hold
from core import frames

T = TypeVar("T")

# A client may fall this far behind the slowest rate, in sending a request or in taking a reply.
MAX_STALL_SECONDS = 10.0
MIN_BYTES_A_SECOND = 8 * 1024
# gunicorn discards less than this of a body that was not read, and otherwise hangs up.
MAX_DISCARDED = 64 * 1024
LINGER_SECONDS = 2
NEWS_SECONDS = 0.25
# With this share of its connections in use, a worker holds no more replies, so that it can still accept others.
MAX_SHARE_TO_HOLD = 0.75

# gunicorn lets its setting rise only to 8,190, or be unlimited. The longest reference takes 24,000 bytes in a URL.
message.MAX_REQUEST_LINE = 64 * 1024


@dataclass
class HeldReply:
    hold: Hold
    until: float
    data: bytearray = field(default_factory=bytearray)
    keeps_alive: bool = False


class PacedSocket(socket.socket):
    """Gives up on a client that stalls or trickles. Only time spent waiting for the client counts."""

    allowance = MAX_STALL_SECONDS
    # While there is one, it takes all that is sent.
    held: HeldReply | None = None

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._paced(lambda: socket.socket.recv(self, size, flags), len)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        if self.held:
            self.held.data += data
            return
        rest = memoryview(data)
        while rest:
            rest = rest[self._paced(partial(self.send, rest, flags), int) :]

    def send_held(self) -> bool:
        """Send the reply that was held, and return whether the connection can be used again."""
        assert self.held
        reply, self.held = self.held, None
        try:
            self.sendall(reply.data)
        except OSError:
            return False
        return reply.keeps_alive

    def finish(self) -> None:
        """Discard what the client is still sending, for a while. A close before that could destroy the reply."""
        with suppress(OSError):
            self.shutdown(socket.SHUT_WR)
            until = time.monotonic() + LINGER_SECONDS
            while (left := until - time.monotonic()) > 0:
                self.settimeout(left)
                if not self.recv(MAX_DISCARDED):
                    break
        self._stop_reading()

    def _paced(self, transfer: Callable[[], T], size: Callable[[T], int]) -> T:
        if self.gettimeout() is not None:
            return transfer()
        began = time.monotonic()
        self.settimeout(max(self.allowance, 0.001))
        try:
            result = transfer()
        except TimeoutError:
            self._stop_reading()
            # gunicorn and Django both take this for a client that has gone.
            raise ConnectionResetError(errno.ECONNRESET, "The client stalled.") from None
        finally:
            self.settimeout(None)
        earned = size(result) / MIN_BYTES_A_SECOND - (time.monotonic() - began)
        self.allowance = min(self.allowance + earned, MAX_STALL_SECONDS)
        return result

    def _stop_reading(self) -> None:
        """gunicorn would otherwise wait for this client again, in the thread that accepts all others."""
        with suppress(OSError):
            self.shutdown(socket.SHUT_RD)


class Worker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The connections whose replies are held. Only the main thread touches these three.
        self._holding: dict[Hold, Any] = {}
        self._next_look = 0.0
        self._is_looking = False

    def load_wsgi(self) -> None:
        super().load_wsgi()
        memory.return_large_blocks()
        frames.one_block_per_thread()
        application: Callable[..., Iterable[bytes]] = self.wsgi  # type: ignore[has-type]

        def wrapped(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
            body = application(environ, start_response)
            # gunicorn drops a Connection header that the application sets.
            if _is_left_unread(environ["wsgi.input"]):
                start_response.__self__.force_close()
            elif (hold := held_replies.asked_for(environ)) and self._can_hold(environ):
                environ["gunicorn.socket"].held = HeldReply(hold, time.monotonic() + hold.seconds)
            return body

        self.wsgi = wrapped

    def handle(self, conn: Any) -> Any:
        if type(conn.sock) is socket.socket:
            conn.sock = PacedSocket(fileno=conn.sock.detach())
        if not isinstance(conn.sock, PacedSocket):
            # gunicorn itself is speaking TLS.
            return super().handle(conn)
        conn.sock.allowance = MAX_STALL_SECONDS
        keeps_alive = conn.sock.send_held() if conn.sock.held else super().handle(conn)
        memory.collect_if_grown()
        if conn.sock.held:
            conn.sock.held.keeps_alive = keeps_alive
        elif keeps_alive is False:
            conn.sock.finish()
        return keeps_alive

    def finish_request(self, conn: Any, fs: Future[Any]) -> None:
        # gunicorn closes the socket if a request fails in the middle of its reply.
        if (reply := getattr(conn.sock, "held", None)) and conn.sock.fileno() >= 0:
            self._holding[reply.hold] = conn
            # A client that hangs up, or sends its next request, has stopped waiting.
            self.poller.register(conn.sock, selectors.EVENT_READ, lambda _: self._release([reply.hold]))
        else:
            super().finish_request(conn, fs)

    def wait_for_and_dispatch_events(self, timeout: float) -> None:
        if self._holding:
            now = time.monotonic()
            if not self.alive:
                self._release(list(self._holding))
            elif now >= self._next_look:
                self._next_look = now + NEWS_SECONDS
                self._release([hold for hold, conn in self._holding.items() if conn.sock.held.until <= now])
                self._look_for_news()
            timeout = min(timeout, max(self._next_look - now, 0))
        super().wait_for_and_dispatch_events(timeout)

    def _can_hold(self, environ: dict[str, Any]) -> bool:
        has_own_socket = isinstance(environ["gunicorn.socket"], PacedSocket) and environ["SERVER_PROTOCOL"] < "HTTP/2"
        return has_own_socket and self.nr_conns <= MAX_SHARE_TO_HOLD * self.worker_connections

    def _look_for_news(self) -> None:
        """It takes its turn in the threads that serve requests, and so needs no database connection of its own."""

        def finish(look: Future[list[Hold]]) -> None:
            self._is_looking = False
            self._release(look.result())

        if self._holding and not self._is_looking:
            self._is_looking = True
            look = self.tpool.submit(held_replies.ended_by_news, list(self._holding))
            look.add_done_callback(partial(self.method_queue.defer, finish))

    def _release(self, holds: list[Hold]) -> None:
        for hold in holds:
            if conn := self._holding.pop(hold, None):
                self.poller.unregister(conn.sock)
                self.enqueue_req(conn)


def _is_left_unread(body: Any) -> bool:
    """Whether too much of a request's body remains for the connection to be used again."""
    if body.failed:
        return True
    if isinstance(body.reader, LengthReader):
        return bool(body.reader.length + body.buf.tell() >= MAX_DISCARDED)
    return getattr(body.reader, "parser", None) is not None
