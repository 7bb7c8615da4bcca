"""Replies that the web server keeps back until there is news, at the cost of a socket and nothing else.

A view answers as usual, and calls `hold`. Its reply is complete, so the thread and its database connection go on to
other requests. Casekeep's gunicorn worker sends the reply later. Any other server sends it at once.
"""

import logging
from collections.abc import Callable, Collection, MutableMapping
from dataclasses import dataclass
from typing import Any, TypeVar

Watch = TypeVar("Watch")

_KEY = "casekeep.hold"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Hold:
    seconds: float
    watch: Any
    with_news: Callable[[list[Any]], Collection[Any]]


def hold(
    environ: MutableMapping[str, Any],
    seconds: float,
    watch: Watch,
    with_news: Callable[[list[Watch]], Collection[Watch]],
) -> None:
    """Keep this request's reply back for `seconds`, or until `with_news` picks its `watch` from all in the process."""
    environ[_KEY] = Hold(seconds, watch, with_news)


def asked_for(environ: MutableMapping[str, Any]) -> Hold | None:
    return environ.get(_KEY)


def ended_by_news(holds: list[Hold]) -> list[Hold]:
    """One call for all the holds of a kind. If that fails they all end, and their clients find out why."""
    found: set[Any] = set()
    try:
        for with_news in {each.with_news for each in holds}:
            found.update(with_news([each.watch for each in holds if each.with_news is with_news]))
    except Exception as error:
        logger.warning("Could not look for news for the held replies: %s", type(error).__name__)
        return holds
    return [each for each in holds if each.watch in found]
