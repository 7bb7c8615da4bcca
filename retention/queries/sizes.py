"""Keeping what a case holds, and what one read loads, within the limits of `retention.rules.sizes`."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any
from uuid import UUID

from django.db.models import BinaryField, Case, QuerySet, When

from core.errors import TooLarge
from core.rules import jsontext
from retention.models import Folder, Record
from retention.rules import sizes


def require_room(folder: Folder, kind: str, content: Any) -> None:
    if _is_too_much(folder, kind, content, sizes.WORK_KINDS):
        raise TooLarge(
            f"This case already holds {sizes.CASE_LIMIT >> 20} MiB of large proposals, results and findings. "
            f"Keep this {kind} within {sizes.SMALL >> 10} KiB, citing the rest as a source, or open another case."
        )


def fitted(folder: Folder, kind: str, evidence: dict[str, Any]) -> dict[str, Any]:
    """Evidence is never turned away, so what a full case has no room for is shortened."""
    return sizes.shortened(evidence) if _is_too_much(folder, kind, evidence, sizes.EVIDENCE_KINDS) else evidence


def with_small_bodies(records: QuerySet[Record]) -> QuerySet[Record]:
    """For `load_bodies`. A large body is not fetched until there is known to be room for it."""
    small = Case(When(size__lte=sizes.SMALL, then="body"), output_field=BinaryField())
    return records.defer("body").annotate(small_body=small)


def load_bodies(records: Iterable[Any]) -> set[UUID]:
    """Give records from `with_small_bodies` their bodies, smallest first. Returns those that there was no room for."""
    by_size = sorted(records, key=lambda record: record.size)
    fitting = by_size[: _count_within(sizes.READ_LIMIT, [record.size for record in by_size])]
    large = [record.pk for record in fitting if record.size > sizes.SMALL]
    fetched = dict(Record.objects.filter(pk__in=large).values_list("pk", "body")) if large else {}
    bodies = [fetched.get(record.pk, record.small_body) for record in fitting]
    count = _count_within(sizes.READ_LIMIT, [sizes.weight(bytes(body or b"")) for body in bodies])
    for record, body in zip(fitting[:count], bodies, strict=False):
        record.body = body
    return {record.pk for record in by_size[count:]}


def _is_too_much(folder: Folder, kind: str, content: Any, group: Sequence[str]) -> bool:
    if kind not in group or len(jsontext.dumps(content).encode()) <= sizes.SMALL:
        return False
    large = folder.records.filter(kind__in=group, size__gt=sizes.SMALL, destroyed_at=None)
    if sum(large.values_list("size", flat=True)) >= sizes.CASE_LIMIT:
        return True
    return sum(sizes.weight(bytes(body or b"")) for body in large.values_list("body", flat=True)) >= sizes.CASE_LIMIT


def _count_within(limit: int, amounts: Sequence[int]) -> int:
    """How many begin below the limit. So the first always fits, however large."""
    return sum(before < limit for before in accumulate([0, *amounts][:-1]))
