"""Checking the kept numbers of records against a count from scratch."""

from collections import Counter, defaultdict
from datetime import UTC

from retention.queries import inventory, tallies

COLUMNS = "retention_class", "purposes", "kind", "sensitivity", "author", "folder_kind", "scope"


def assert_tallies_are_true():
    by_day, by_rest = defaultdict(Counter), defaultdict(Counter)
    for each in inventory.kept().select_related("folder").defer("body"):
        shared = each.retention_class_id, tuple(each.purposes)
        rest = each.kind, each.sensitivity, each.author_id, each.folder.kind, each.folder.scope_id
        by_day[*shared, each.created_at.astimezone(UTC).date()].update(records=1, bytes=each.size)
        by_rest[*shared, *rest].update(records=1, bytes=each.size)
    assert by_day
    assert tallies.by_day() == by_day
    assert tallies.by(*COLUMNS) == by_rest
