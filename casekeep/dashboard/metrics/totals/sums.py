"""Totals in a form that adds up exactly: with the set of their cases, and every time that a median needs."""

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from casekeep.dashboard.metrics.models import BLOCK


@dataclass
class Sum:
    observed: int = 0
    hits: int = 0
    open: int = 0
    amount: Decimal | None = None
    # In seconds.
    times: list[float] = field(default_factory=list)
    # For each block of case numbers, a bit for each case. The first is the highest.
    blocks: dict[int, int] = field(default_factory=dict)

    @classmethod
    def from_row(
        cls, block: int, bits: bytes, observed: int, hits: int, open: int, amount: Decimal | None, times: bytes | None
    ) -> "Sum":
        seconds = sorted(struct.unpack(f">{len(times) // 8}d", times)) if times else []
        return cls(observed, hits, open, amount, seconds, {block: int.from_bytes(bits[-BLOCK // 8 :])})

    @classmethod
    def of(cls, parts: Iterable["Sum"]) -> "Sum":
        whole = cls()
        for part in parts:
            whole.observed += part.observed
            whole.hits += part.hits
            whole.open += part.open
            whole.times += part.times
            if part.amount is not None:
                whole.amount = (whole.amount or 0) + part.amount
            for block, bits in part.blocks.items():
                whole.blocks[block] = whole.blocks.get(block, 0) | bits
        whole.times.sort()
        return whole

    @property
    def cases(self) -> int:
        return sum(bits.bit_count() for bits in self.blocks.values())

    @property
    def first_case(self) -> int:
        """The lowest of its cases' numbers."""
        block = min(self.blocks)
        return (block + 1) * BLOCK - self.blocks[block].bit_length()

    def percentile(self, share: float) -> float | None:
        """Interpolated, as by PostgreSQL's `percentile_cont`."""
        if not self.times:
            return None
        place = share * (len(self.times) - 1)
        below, above = self.times[math.floor(place)], self.times[math.ceil(place)]
        return below + (place - math.floor(place)) * (above - below)
