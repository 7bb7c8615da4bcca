"""How far a summary can be trusted, given what has become of the findings that it rests on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from cases.rules.vocabulary import FindingStatus


class Standing(StrEnum):
    """From the best to the worst."""

    CURRENT = "current"
    # Something that it rests on was corrected or revised.
    STALE = "stale"
    CHALLENGED = "challenged"
    OVERRULED = "overruled"


_PASSED_ON = {
    FindingStatus.STALE: Standing.STALE,
    FindingStatus.REVISED: Standing.STALE,
    FindingStatus.CHALLENGED: Standing.CHALLENGED,
    FindingStatus.CONTESTED: Standing.CHALLENGED,
    FindingStatus.OVERRULED: Standing.OVERRULED,
}


@dataclass(frozen=True, kw_only=True)
class FindingFacts:
    # Its record, and that record's latest version.
    records: frozenset[UUID]
    key: str | None
    status: FindingStatus
    at: datetime
    # When it was revised or overruled.
    ended_at: datetime | None
    corrected_at: datetime | None

    def stood_at(self, moment: datetime) -> bool:
        return self.at <= moment and (self.ended_at is None or moment < self.ended_at)

    def doubt_since(self, moment: datetime) -> Standing | None:
        """The standing that it gives to a summary written at `moment`, unless it is as sound as it was."""
        was_corrected = self.corrected_at is not None and self.corrected_at > moment
        return _PASSED_ON.get(self.status, Standing.STALE if was_corrected else None)


@dataclass(frozen=True)
class FindingHistory:
    findings: Sequence[FindingFacts]
    # If some revised findings are left out, the time from which none is.
    whole_from: datetime | None = None

    @property
    def has_doubts(self) -> bool:
        return any(each.doubt_since(each.at) for each in self.findings)

    def judge(
        self, written_at: datetime, *, is_stale: bool, parents: Collection[UUID] = ()
    ) -> tuple[Standing, list[str]]:
        """A summary's standing, and the keys of the findings that lower it.

        It rests on the findings among its `parents` or, if there are none, on all that stood when it was written.
        """
        stood = [each for each in self.findings if each.stood_at(written_at)]
        basis = [each for each in stood if not each.records.isdisjoint(parents)] or stood
        in_doubt = [(each.key, doubt) for each in basis if (doubt := each.doubt_since(written_at))]
        outrun = self.whole_from is not None and written_at < self.whole_from
        own = Standing.STALE if is_stale or outrun else Standing.CURRENT
        worst = max([own, *(doubt for _, doubt in in_doubt)], key=list(Standing).index)
        return worst, list(dict.fromkeys(key for key, _ in in_doubt if key))
