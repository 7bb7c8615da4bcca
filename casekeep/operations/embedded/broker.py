"""Choosing Celery's broker. It only wakes workers, so none of these keeps anything on disk for long."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from casekeep.operations.embedded import binaries
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home

REDIS_SOCKET = "redis.sock"
# A wake-up that cannot be sent at once is dropped, and beat finds the work instead.
REDIS_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}


@dataclass(frozen=True)
class Broker:
    url: str
    options: dict[str, Any]
    transport: str | None = None
    server: list[str] = field(default_factory=list)  # The command that `start` has to run, if any.


def choose(home: Home) -> Broker:
    if url := os.environ.get("REDIS_URL"):
        if not url.startswith(("redis://", "rediss://", "redis+socket://", "unix://")):
            raise CannotRun("REDIS_URL must look like redis://HOST:6379/0. Unset it to use a private broker.")
        return Broker(_verified(url).replace("unix://", "redis+socket://", 1), REDIS_OPTIONS)
    if program := binaries.redis_server():
        # Children run in the home's "run" folder, which keeps the server's socket path short.
        listen = ["--port", "0", "--unixsocket", REDIS_SOCKET, "--unixsocketperm", "600"]
        return Broker(
            f"redis+socket://{home.short_path / 'run' / REDIS_SOCKET}",
            REDIS_OPTIONS,
            server=[program, *listen, "--save", "", "--appendonly", "no"],
        )
    queue = str(home.folder("queue"))
    return Broker(
        "filesystem://localhost/",
        {
            "data_folder_in": queue,
            "data_folder_out": queue,
            "control_folder": queue,
            "polling_interval": 0.2,
        },
        transport="casekeep.operations.embedded.file_queue:Transport",
    )


def _verified(url: str) -> str:
    """Unless the URL says otherwise, kombu accepts any certificate."""
    query = urlsplit(url).query
    if not url.startswith("rediss://") or "ssl_cert_reqs" in parse_qs(query):
        return url
    return f"{url.removesuffix('?')}{'&' if query else '?'}ssl_cert_reqs=required"
