"""Detecting, from its headers, an HTTP answer that came from a cache."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

# An answer that is dated earlier than this was not made for this request, even allowing for a slow clock.
OLDEST_DATE = timedelta(minutes=5)
_HIT = re.compile(r"(?<![a-z])(hit|stale|updating)(?![a-z]|=\?0)", re.IGNORECASE)
_STALE_WARNING = re.compile(r"(^|,)\s*11[0-3]\s")


def is_cached(headers: Mapping[str, str], *, now: datetime) -> bool:
    """`Age: 0` does not count, because many proxies put it on an answer that they have just fetched."""
    lowercased = {name.lower(): value for name, value in headers.items()}
    return bool(
        re.search("[1-9]", lowercased.get("age", "") + lowercased.get("x-cache-hits", ""))
        or any(_HIT.search(value) for name, value in lowercased.items() if _reports_on_cache(name))
        or _STALE_WARNING.search(lowercased.get("warning", ""))
        or _is_old(lowercased.get("date", ""), now)
    )


def _reports_on_cache(name: str) -> bool:
    """Whether it is a header such as Cache-Status or X-Cache. Cache-Control only governs later caching."""
    return "cache" in name and not name.endswith(("control", "tag", "tags", "key"))


def _is_old(date: str, now: datetime) -> bool:
    try:
        made_at = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return False
    return now - made_at.replace(tzinfo=made_at.tzinfo or UTC) > OLDEST_DATE
