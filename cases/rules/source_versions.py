"""Judging a cited version that is not the declared one. Versions have no order, so only what was seen when counts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class SourceRead:
    """One checkpoint's citation of a source."""

    version: str
    observed_at: datetime
    # The worker gave that time, which otherwise is the checkpoint's.
    dated: bool


def is_ahead(
    reads: Sequence[SourceRead],
    *,
    declared: str | None,
    replaced: Collection[str],
    confirmed_at: datetime,
    may_start_ahead: bool,
) -> bool:
    """Whether the last of a case's `reads` may be newer than the declared version, and so is not a change.

    `declared` is the one of their versions that was declared, if any is, and `replaced` those declared before it.
    The case must have left the declared version, or first read the source, after the last confirmation. So once it
    is behind, it must cite the declared version: no other clears that.
    """
    versions = [read.version for read in reads]
    seen = max((n + 1 for n, version in enumerate(versions) if version == declared), default=0)
    if seen == len(reads) or versions[-1] in (*replaced, *versions[:seen]):
        return False
    first = reads[seen]
    return first.observed_at > confirmed_at and (seen > 0 or (may_start_ahead and first.dated))
