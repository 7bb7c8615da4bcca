"""The `Link` header (RFC 8288). httpx's own parser misses valid forms, and a missed link looks like a last page."""

import re

_PARAMETER = re.compile(r""";\s*+([^\s=;,"]*+)\s*+(?:=\s*+("(?:[^"\\]|\\.)*+"|[^;,"]*+))?\s*+""")
_LINK = re.compile(rf"<([^>]*+)>\s*+((?:{_PARAMETER.pattern})*+)(?:,[\s,]*+|$)")


def next_links(header: str) -> set[str]:
    """The targets whose relation is `next`. Raises ValueError if any part of the header cannot be read."""
    targets, rest = set(), header.lstrip(", \t")
    while rest:
        if (link := _LINK.match(rest)) is None:
            raise ValueError("This is not a Link header.")
        relations = [value for name, value in _PARAMETER.findall(link[2]) if name.lower() == "rel"]
        if any(map(is_next, relations)):
            targets.add(link[1].strip())
        rest = rest[link.end() :]
    return targets


def is_next(relations: str) -> bool:
    """A link can have several relations, in any letter case, and each can be written as a URI."""
    return any(each.rpartition("/")[2] == "next" for each in re.sub(r"""["'\\]""", "", relations).lower().split())
