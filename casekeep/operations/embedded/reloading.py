"""Watching the source for `casekeep start --reload`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import watchfiles
from django.conf import settings

from casekeep.operations.embedded.processes import SOURCE_ROOT

PACKAGES = ("casekeep", "cases", "core", "reconciliation", "retention")


def source_folders() -> list[Path]:
    return [*(SOURCE_ROOT / name for name in PACKAGES), settings.ASSETS / "templates", settings.ASSETS / "static"]


def changes(folders: Sequence[Path], *, every: float) -> Iterator[bool]:
    """Yield True when files have changed, and False after `every` seconds without a change."""
    return map(bool, watchfiles.watch(*folders, rust_timeout=int(every * 1000), yield_on_timeout=True))
