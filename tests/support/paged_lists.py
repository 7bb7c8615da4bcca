"""A list of records, served a page at a time in the manner of various real APIs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True)
class Dialect:
    """`search` is the setting for it. `wrap` takes a page's items, the next page's value or None, and the total."""

    search: dict
    parameter: str
    wrap: Callable
    # What the parameter counts: "pages" from 1, "pages from 0", "items", or "ids" of the last item.
    counts: str = "pages"

    def page(self, records, query, size):
        """The body and the headers."""
        given = query.get(self.parameter)
        start = self._start(records, given, size) if given else 0
        items, end = records[start : start + size], start + size
        following = None
        if end < len(records):
            values = {"pages": end // size + 1, "pages from 0": end // size, "items": end, "ids": items[-1]["id"]}
            following = values[self.counts]
        return self.wrap(items, following, len(records))

    def _start(self, records, given, size):
        if self.counts == "ids":
            return next(place for place, record in zip(count(1), records) if str(record["id"]) == given)
        number = int(given.removeprefix("itr"))
        return {"pages": (number - 1) * size, "pages from 0": number * size, "items": number}[self.counts]


def linked(form):
    def wrap(items, following, total):
        return items, {"Link": form.format(url=f"?at={following}") if following else '<?at=1>; rel="first"'}

    return Dialect({"paging": "link_header"}, "at", wrap)


def in_body(search, parameter, wrap, counts="pages"):
    return Dialect(search, parameter, lambda *page: (wrap(*page), {}), counts)


DIALECTS = {
    "github": linked('<{url}>; rel="next", <?at=99>; rel="last"'),
    "link with two relations": linked('<?at=1>; title="a, b; rel=x";rel=first,<{url}&sort=a,b;c>; REL = "last Next"'),
    "django": in_body(
        {"paging": "next_url"}, "at", lambda items, at, total: {"results": items, "next": at and f"?at={at}"}
    ),
    "hal": in_body(
        {"paging": "next_url", "items": "_embedded.refunds", "next_field": "_links.next.href"},
        "at",
        lambda items, at, total: {
            "_embedded": {"refunds": items},
            "_links": {"next": {"href": f"?at={at}"}} if at else {},
        },
    ),
    "paypal": in_body(
        {"paging": "links_array", "items": "items"},
        "page",
        lambda items, at, total: {
            "items": items,
            "links": [{"rel": "self", "href": "?"}, *([{"rel": "next", "href": f"?page={at}"}] if at else [])],
        },
    ),
    "square": in_body(
        {"paging": "cursor", "items": "refunds"},
        "cursor",
        lambda items, at, total: ({"refunds": items} if items else {}) | ({"cursor": f"itr{at}"} if at else {}),
    ),
    "airtable": in_body(
        {"paging": "offset_token", "items": "records"},
        "offset",
        lambda items, at, total: {"records": items} | ({"offset": f"itr{at}"} if at else {}),
        "items",
    ),
    "jira": in_body(
        {"paging": "start_at", "items": "values"},
        "startAt",
        lambda items, at, total: {"values": items, "isLast": at is None},
        "items",
    ),
    "jira with a total": in_body(
        {"paging": "start_at", "items": "issues", "total_field": "total"},
        "startAt",
        lambda items, at, total: {"issues": items, "total": total},
        "items",
    ),
    "gitlab": Dialect(
        {"paging": "next_page_header"}, "page", lambda items, at, total: (items, {"X-Next-Page": at or ""})
    ),
    "stripe": in_body(
        {"paging": "has_more", "items": "data"},
        "starting_after",
        lambda items, at, total: {"data": items, "has_more": at is not None},
        "ids",
    ),
    "pages from 1": in_body({"paging": "page_number"}, "page", lambda items, *_: {"results": items}),
    "pages from 0": in_body({"paging": "page_number"}, "page", lambda items, *_: {"results": items}, "pages from 0"),
    "offsets": in_body({"paging": "offset", "cursor_parameter": "skip"}, "skip", lambda items, *_: items, "items"),
}
