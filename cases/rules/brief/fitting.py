"""Fitting a brief to a size. What bounds the work is never cut, and what is left out is counted."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from cases.rules.brief import markdown
from cases.rules.brief.structure import Brief, Item, ItemKind
from core.errors import Invalid

DEFAULT_CHARS = 8000
# These hold for every outcome, whichever one they came from.
_NEVER_NARROWED = (ItemKind.EFFECT, ItemKind.REFUSAL)


def narrow(brief: Brief, outcome: str, related: Collection[str]) -> Brief:
    """Leave out what bears only on other outcomes. `related` are those that bear on this one, itself among them."""

    def bears(item: Item) -> bool:
        bounds_all = item.rank is None and item.kind in _NEVER_NARROWED
        return bounds_all or not item.outcomes or any(key in related for key in item.outcomes)

    kept = {index: item for index, item in enumerate(brief.items) if bears(item)}
    return replace(_with_only(brief, kept), outcome=outcome)


def fit(brief: Brief, max_chars: int | None) -> Brief:
    """The most of the brief whose Markdown fits. With no size, the default is allowed beside what bounds the work."""
    kept = {index: item for index, item in enumerate(brief.items) if item.rank is None}
    least, whole = len(markdown.render(_with_only(brief, kept))), len(markdown.render(brief))
    max_chars = least + DEFAULT_CHARS if max_chars is None else max_chars
    if whole <= max_chars:
        return brief
    if least > max_chars:
        needed, other_way = min(least, whole), "" if brief.outcome else ", or name one outcome"
        raise Invalid({"max_chars": f"What bounds this work needs {needed} characters. Ask for that many{other_way}."})

    room, topics = max_chars - least, {item.topic for item in kept.values()}
    # Within a rank the latest comes first. Each takes its short form, and then what room is left lengthens them.
    wanted = sorted(set(range(len(brief.items))) - set(kept), key=lambda index: (brief.items[index].rank, -index))
    for index in wanted:
        item = min(brief.items[index], _shortened(brief.items[index]), key=_size)
        if (cost := _size(item) + (0 if item.topic in topics else len(markdown.heading(item.topic)))) <= room:
            kept[index], room = item, room - cost
            topics.add(item.topic)
    for index in wanted:
        if index in kept and (cost := _size(brief.items[index]) - _size(kept[index])) <= room:
            kept[index], room = brief.items[index], room - cost
    return _with_only(brief, kept)


def _size(item: Item) -> int:
    return len(markdown.render_item(item))


def _shortened(item: Item) -> Item:
    quotes = (
        replace(quote, text=quote.text[: item.excerpt], shortened=True)
        if item.excerpt and quote.text and len(quote.text) > item.excerpt
        else quote
        for quote in item.quotes
    )
    return replace(item, quotes=tuple(quotes))


def _with_only(brief: Brief, kept: dict[int, Item]) -> Brief:
    """The brief with these items, by their places in it, and with the others counted as left out."""
    omitted = Counter(dict(brief.omitted))
    omitted.update(item.kind for index, item in enumerate(brief.items) if index not in kept)
    counts = tuple((kind, omitted[kind]) for kind in ItemKind if omitted[kind])
    return replace(brief, items=tuple(kept[index] for index in sorted(kept)), omitted=counts)
