"""What a privacy request would do now. Its preview shows this, and executing it does this."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID, uuid5

from django.db.models import F, Q, QuerySet

from retention.models import PrivacyRequest, Record, Subject
from retention.queries import lineage, mentions, packages, requests, suggestions
from retention.queries.access import Reader, about_a_restricted_subject
from retention.queries.memories import with_memories
from retention.queries.requests import TASK, about
from retention.queries.subjects import match_all, with_similar
from retention.rules.vocabulary import DERIVED_KINDS, GRAPH_KINDS, PACKAGE_KINDS, REASON, RequestKind, RequestStatus


@dataclass(frozen=True)
class Similar:
    """A subject whom only staff can tell from the requester, and the records that are theirs alone."""

    id: UUID
    subject: Subject
    records: QuerySet[Record]
    # None until staff have decided.
    same_person: bool | None


@dataclass(frozen=True)
class Plan:
    request: PrivacyRequest
    now: datetime
    # Records that staff say are about the requester, though nobody had tagged them.
    also: Sequence[UUID] = ()

    @cached_property
    def identifiers(self) -> list[str]:
        return requests.identifiers_of(self.request)

    @cached_property
    def subjects(self) -> list[int]:
        """The requester's rows. A merged row is others' too, so its records are taken one by one."""
        return sorted({*self._matched[0], *self.request.same_person} - self._merged)

    @cached_property
    def covered(self) -> list[int]:
        """The rows that it acts on."""
        return with_similar(self.subjects) if self.request.acts_as == RequestKind.RESTRICTION else self.subjects

    @cached_property
    def similar(self) -> list[Similar]:
        request, (own, rows) = self.request, self._matched
        decided = dict.fromkeys(request.other_people, False) | dict.fromkeys(request.same_person, True)
        covered = with_similar(own) if request.acts_as == RequestKind.RESTRICTION else own
        identified = sorted(self._family - self._merged)
        found = [
            Similar(
                id=uuid5(request.pk, str(row.pk)),
                subject=row,
                records=about([row.pk]).exclude(subjects__overlap=identified if row.merged else own),
                same_person=decided.get(row.pk),
            )
            for row in Subject.objects.filter(pk__in=rows).exclude(pk__in=covered).order_by("pk")
        ]
        return [each for each in found if request.executed_at or each.same_person or each.records.exists()]

    def suggested(self, reader: Reader) -> list[suggestions.Suggested]:
        """Other identifiers that may be theirs. The request does not wait for a decision on these."""
        request = self.request
        if request.status != RequestStatus.OPEN or not self.identifiers:
            return []
        known = [*self._family, *request.other_people]
        return suggestions.for_person(
            self.identifiers, self.subjects, reader, scope=request.pk, known=known, dismissed=request.dismissed
        )

    @property
    def undecided_subjects(self) -> list[int]:
        return [each.subject.pk for each in self.similar if each.same_person is None]

    @property
    def spreads(self) -> bool:
        """Whether taking a record in also takes its versions, what was derived from it, and the rest of its thread."""
        return self.request.acts_as in (RequestKind.ERASURE, RequestKind.RESTRICTION, RequestKind.OBJECTION)

    @cached_property
    def ticked(self) -> list[UUID]:
        """`also`, with whole threads where it spreads: a thread's pieces mean something only together."""
        if not (self.also and self.spreads):
            return list(self.also)
        threads = Record.objects.filter(pk__any=list(self.also), kind__in=GRAPH_KINDS).values("folder")
        parts = Record.objects.filter(folder__in=threads, kind__in=GRAPH_KINDS, destroyed_at=None)
        return [*with_memories(self.also), *_ids(parts)]

    @cached_property
    def added(self) -> list[UUID]:
        """Records that it takes in though they are not tagged. Where it spreads, it takes their kin too."""
        request, added = self.request, set(self.ticked)
        for each in self.similar:
            if each.same_person and each.subject.merged:
                added.update(_ids(each.records))
        if self.spreads:
            added.update(requests.parked_mentions(request))
        if request.acts_as == RequestKind.ERASURE:
            added.update(set(request.undecided_records) & set(request.erase))
            # The first version of each record that names them only in a later one.
            first = Record.objects.filter(pk__in=about(self.subjects).filter(series__isnull=False).values("series"))
            added.update(_ids(first.exclude(subjects__overlap=self.subjects)))
        return sorted(added)

    @cached_property
    def candidates(self) -> QuerySet[Record]:
        """All that it reaches, before staff leave any out or keep any."""
        if self.request.acts_as == RequestKind.ACCESS and self.request.executed_at:
            return packages.released(self.request)
        if not self.added:
            return packages.within_scope(about(self.covered), self.request)
        added = lineage.kin(records=self.added) if self.spreads else Record.objects.filter(pk__any=self.added)
        both = about(self.covered).values("pk").union(requests.without_papers(added).values("pk"))
        return packages.within_scope(Record.objects.filter(pk__in=both, destroyed_at=None), self.request)

    @cached_property
    def records(self) -> QuerySet[Record]:
        """What it releases, restricts or erases."""
        if self.request.acts_as == RequestKind.ACCESS:
            return packages.without_left_out(self.candidates, self.request)
        return self.candidates.exclude(pk__any=self.spared) if self.spared else self.candidates

    @cached_property
    def taken(self) -> QuerySet[Record]:
        """Those in which a mention of them needs no decision. What an erasure keeps as another person's is not."""
        if self.request.acts_as == RequestKind.ERASURE:
            return self.records
        both = about(self.covered).values("pk").union(self.candidates.values("pk"))
        return Record.objects.filter(pk__in=both)

    @cached_property
    def untagged(self) -> mentions.Mentions:
        """The mentions of them that it would leave."""
        return mentions.of(self.identifiers, beyond=self.taken)

    def shared(self, records: QuerySet[Record]) -> QuerySet[Record]:
        """Those that also have an identifier which is not known to be theirs."""
        return records.exclude(subjects__contained_by=[*self.subjects, *self._merged])

    @cached_property
    def keepable(self) -> QuerySet[Record]:
        """Those that staff may keep out of an erasure, as another person's. A case's task lists its subjects."""
        if self.request.acts_as != RequestKind.ERASURE:
            return Record.objects.none()
        if self.request.executed_at:
            return Record.objects.filter(pk__any=self.request.undecided_records)
        return self.shared(self.candidates).exclude(kind=TASK).exclude(named__overlap=self.subjects)

    @cached_property
    def spared(self) -> list[UUID]:
        """What an erasure leaves: another person's records, and what only restates them. None comes of the erased."""
        roots = [*self._others_alone, *self.request.keep]
        if not roots:
            return []
        reached = self.candidates.filter(pk__in=lineage.kin(records=roots).values("pk"))
        series = [*roots, *Record.objects.filter(pk__any=roots, series__isnull=False).values_list("series", flat=True)]
        restated = Q(kind__in=[*DERIVED_KINDS, REASON])
        in_their_own_case = Q(folder__subjects__overlap=self.subjects, folder__subjects__contained_by=self.subjects)
        separable = reached.filter(Q(pk__any=series) | Q(series__any=series) | (restated & ~in_their_own_case))
        ids = set(_ids(separable.exclude(named__overlap=self.subjects))) - set(self.added)
        parents = Record.objects.filter(child_edges__child__any=list(ids), subjects__overlap=self.subjects)
        erased = {*_ids(reached), *_ids(parents), *self.added} - ids
        return sorted(ids.difference(_ids(lineage.kin(records=list(erased)).filter(pk__any=list(ids)))))

    @cached_property
    def undecided_records(self) -> list[UUID]:
        request = self.request
        waiting = {*request.undecided_records, *set(self._others_alone).intersection(self.spared)}
        return sorted(waiting.difference(request.keep, request.erase))

    @cached_property
    def withheld(self) -> list[UUID]:
        """Those in a package that staff cannot read now. They are listed without content, even once that ends."""
        if self.request.acts_as != RequestKind.ACCESS:
            return []
        unusable = Q(restricted_at__isnull=False) | Q(expires_at__lte=self.now) | Q(about_a_restricted_subject())
        return _ids(self.candidates.filter(unusable))

    @cached_property
    def to_check(self) -> QuerySet[Record]:
        """What staff look through for other people's data."""
        if self.request.acts_as == RequestKind.ACCESS:
            return self.candidates.exclude(pk__any=self.withheld)
        return self.shared(self.candidates) if self.request.acts_as == RequestKind.ERASURE else Record.objects.none()

    @cached_property
    def unchecked(self) -> QuerySet[Record]:
        """Those of `to_check` that it would act on, and that have come since staff looked."""
        if self.request.checked is None or self.request.executed_at:
            return Record.objects.none()
        new = self.to_check.filter(pk__in=self.records.values("pk")).exclude(pk__any=self.request.checked)
        if self.request.acts_as == RequestKind.ERASURE:
            return new.exclude(pk__in=lineage.kin(records=self.ticked).values("pk"))
        return new.exclude(pk__in=self.also)

    @cached_property
    def access_requests(self) -> list[PrivacyRequest]:
        """Those that an erasure would leave with nothing to give: unanswered, or with a package still on offer."""
        if self.request.acts_as != RequestKind.ERASURE:
            return []
        living = Subject.objects.filter(pk__in=self.subjects, erased_at=None)
        rows = _ids(living)
        named = Q(folder__subjects__overlap=rows) | Q(same_person__overlap=rows)
        theirs = PrivacyRequest.objects.filter(named, kind__in=PACKAGE_KINDS)
        live = theirs.filter(Q(status=RequestStatus.OPEN) | Q(executed_at__gt=self.now - packages.LASTS))
        return list(live.order_by("opened_at"))

    @cached_property
    def kept(self) -> list[requests.KeptView]:
        """What an erasure would have to leave for now."""
        return requests.kept(self.records, self.papers, self.now) if self.request.acts_as == RequestKind.ERASURE else []

    @property
    def papers(self) -> QuerySet[Record]:
        return requests.papers_of(self.request, self.subjects)

    @cached_property
    def digest(self) -> str:
        """Changes whenever what the request would do does."""
        parts = (
            _ids(self.records),
            self.spared,
            self.withheld,
            self.request.purposes,
            self.untagged.certain,
            self.undecided_records,
            [(each.id, each.same_person, _ids(each.records)) for each in self.similar],
            [(each.obstacle, each.records) for each in self.kept],
            [(each.pk, each.status) for each in self.access_requests],
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @cached_property
    def _matched(self) -> tuple[list[int], list[int]]:
        """The requester's own rows, and similar ones. Whoever appears after it has run is not its concern."""
        request = self.request
        if request.executed_at:
            return request.subjects, request.undecided_subjects
        if self.identifiers:
            found = match_all(self.identifiers)
            # A confirmed tag that nothing spells out is listed with these, so that the decision can be undone.
            linked = Subject.objects.filter(pk__in=with_similar(request.same_person), erased_at=None)
            return found.own, sorted({*found.similar, *_ids(linked)})
        # Another request has erased its copy of the identifier, and they may have come back since.
        keys = Subject.objects.filter(pk__in=request.subjects).values("key")
        return _ids(Subject.objects.filter(key__in=keys)), []

    @cached_property
    def _family(self) -> set[int]:
        return set(with_similar([*self._matched[0], *self._matched[1]]))

    @cached_property
    def _merged(self) -> set[int]:
        return set(_ids(Subject.objects.filter(pk__in=self._family, merged=True, erased_at=None)))

    @cached_property
    def _others_alone(self) -> list[UUID]:
        """Records in a case that they share, which name only its other subjects. An erasure waits for staff's word."""
        if self.request.acts_as != RequestKind.ERASURE:
            return []
        named = self.candidates.filter(named__overlap=F("folder__subjects"), folder__subjects__overlap=self.subjects)
        if self.request.executed_at:
            named = named.exclude(subjects__overlap=self.request.subjects)
        return _ids(named.exclude(named__overlap=self.subjects).exclude(pk__any=self.request.erase))


def _ids(rows: QuerySet[Any]) -> list[Any]:
    return list(rows.order_by("pk").values_list("pk", flat=True))
