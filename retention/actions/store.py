"""Writing records. All content is stored through a `Writer`."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any
from uuid import UUID, uuid4

from django.db.models import Exists, OuterRef, QuerySet

from core.db import prepared
from core.errors import Erased, Invalid, NotFound
from core.models import Actor
from core.rules import jsontext
from retention.actions.subjects import enrol
from retention.models import Folder, Record, RetentionClass, Subject
from retention.queries import sizes
from retention.queries.access import Reader, about_a_restricted_subject, refusal
from retention.queries.changes import SubjectRestriction, restriction_on
from retention.queries.classes import ask_for_class
from retention.queries.dates import dates_of
from retention.queries.lineage import any_outdated, parent_ids
from retention.rules import credentials, inheritance, words
from retention.rules.vocabulary import NEVER_STALE, Lifetime, Sensitivity, Status, Withheld

_RESTRICTED = "A subject of this was erased or restricted, so nothing new may be kept here. Open a new case."
_LINK = """
INSERT INTO retention_edge (child_id, parent_id, "into", covers)
SELECT %s, * FROM unnest(%s::uuid[], %s::uuid[], %s::boolean[])
"""
_LOOK_UP = "INSERT INTO retention_lookup (record_id, folder_id, key) SELECT %s, %s, unnest(%s::text[])"
_ADD_SUBJECTS = "UPDATE retention_folder SET other_subjects = other_subjects || %s::bigint[] WHERE id = %s"
_LOCK_RECORDS = "SELECT FROM retention_record WHERE id = ANY(%s::uuid[]) ORDER BY id FOR SHARE"
_LOCK_SUBJECTS = """
SELECT FROM retention_subject
WHERE id = ANY(ARRAY(SELECT unnest(subjects) FROM retention_record WHERE id = ANY(%s::uuid[]))) ORDER BY id FOR SHARE
"""


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """Where a record comes from and whom it concerns, beyond what its folder says."""

    parents: Sequence[Record] = ()
    # Its parents are all of its folder's current records, and so mostly those of the last record of its kind.
    is_rolling: bool = False
    subjects: Sequence[str] = ()
    purposes: Sequence[str] = ()
    sensitivity: Sensitivity | None = None
    people_only: bool = False
    # Subjects by their rows.
    about: Sequence[int] = ()
    # The version before this one.
    replaces: Record | None = None
    # The identifier that it had before a restore lost it.
    id: UUID | None = None


NO_LINEAGE = Lineage()


@dataclass
class Writer:
    """Writes to one folder, within one transaction."""

    folder: Folder
    by: Actor | None
    now: datetime
    _classes: dict[str, Callable[[], RetentionClass]] = field(default_factory=dict)

    @cached_property
    def restriction(self) -> SubjectRestriction:
        return restriction_on(self.folder.subjects, lock=True)

    def require_unrestricted(self) -> None:
        if self.restriction.restricted:
            raise Erased(_RESTRICTED)

    def expect(self, code: str) -> None:
        """Ask for a class that is about to be written under, so that it comes with the next statement's rows."""
        if code not in self._classes:
            self._classes[code] = cache(ask_for_class(code))

    def write(
        self,
        kind: str,
        content: Any,
        *,
        lifetime: Lifetime = Lifetime.EVIDENCE,
        lineage: Lineage = NO_LINEAGE,
        retention_class: str | None = None,
        lookups: Sequence[str] = (),
        field: str = "",
    ) -> Record:
        """Keep `content`, unless it holds a credential. `field` is its name in the request, if it is one field."""
        self.require_unrestricted()
        _refuse_credentials(content, field)
        if self.by and not lineage.replaces:
            sizes.require_room(self.folder, kind, content)
        return self._insert(kind, content, lifetime, lineage, retention_class, lookups)

    def keep_evidence(
        self,
        kind: str,
        content: dict[str, Any],
        *,
        lookups: Sequence[str] = (),
        about: Sequence[int] = (),
        echoes: Record | None = None,
        until: datetime | None = None,
    ) -> Record | None:
        """Keep what must never be turned away: credentials are masked and listed, and erased subjects get no text.

        `echoes` is a record whose words it may repeat, so that erasing that one reaches it.
        With `until`, it ends by then, whatever its class says.
        """
        if self.restriction.erased:
            return None
        parents = []
        if echoes:
            self.expect(Lifetime.EVIDENCE.value)
            self._lock_other_subjects(echoes.subjects)
            parents = _locked_record(echoes.pk)
            about = [*about, *parents[0].subjects]
            if parents[0].restricted_at:
                return None
        if self._lock_other_subjects(about).erased:
            return None
        return self._keep(kind, content, Lineage(about=about, parents=parents), lookups, until)

    def keep_paper(self, kind: str, content: dict[str, Any], *, lookups: Sequence[str] = ()) -> Record:
        """Write to a hold's or a request's own folder, which must stay usable while its subject is restricted."""
        restriction_on(self.folder.subjects, lock=True)
        return self._keep(kind, content, NO_LINEAGE, lookups)

    def admit(self, record: Record, *, parents: Sequence[Record], lookups: Sequence[str]) -> None:
        """Keep a record from another installation, under the rules here.

        It keeps its bytes and key, so that its chain still verifies. The caller has locked its subjects and parents.
        """
        content = None if record.body is None else jsontext.loads(bytes(record.body))
        _refuse_credentials(content, f"records.{record.pk}")
        record.folder, record.retention_class = self.folder, self._class(record.retention_class_id)
        limits = [record.retention_class.purposes, *(parent.purposes for parent in parents)]
        record.purposes = inheritance.narrowed(record.purposes, limits)
        self._save(record, content, parents, lookups)

    def _lock_other_subjects(self, subjects: Sequence[int]) -> SubjectRestriction:
        """Lock those of `subjects` that are not the folder's own, and say whether any is restricted."""
        return restriction_on(sorted(set(subjects) - set(self.folder.subjects)), lock=True)

    def _keep(
        self,
        kind: str,
        content: dict[str, Any],
        lineage: Lineage,
        lookups: Sequence[str],
        until: datetime | None = None,
    ) -> Record:
        content, masked = credentials.mask(content)
        content = sizes.fitted(self.folder, kind, {**content, "masked": masked} if masked else content)
        return self._insert(kind, content, Lifetime.EVIDENCE, lineage, None, lookups, until)

    def lock_parents(self, ids: Sequence[UUID], *, field: str = "parents") -> list[Record]:
        """Lock these records until the transaction ends, so that nothing is derived from one that is being erased."""
        if not ids or self.by is None:
            return []
        wanted = sorted(set(ids))
        _lock_records(wanted)
        readings = Reader(self.by, self.now).read_all(Record.objects.filter(pk__in=wanted).defer("body"))
        for id in wanted:
            if withheld := readings[id].withheld if id in readings else Withheld.NOT_ENTITLED:
                problem = refusal(withheld)
                raise Invalid({field: f"{id}: {problem.detail}"}) if isinstance(problem, NotFound) else problem
            if readings[id].record.people_only:
                raise Invalid({field: f"{id} is for people only, so nothing can rest on it. Leave it out."})
        return [reading.record for reading in readings.values()]

    def lock_sources(self, ids: Sequence[UUID]) -> list[Record]:
        """`lock_parents` for a new version's, which its writer need not be able to read, and which may have expired."""
        _lock_records(ids)
        sources = Record.objects.filter(pk__in=ids, restricted_at=None).defer("body")
        return list(sources.exclude(about_a_restricted_subject()))

    def lock_origins(self, ids: Sequence[UUID]) -> list[Record]:
        """`lock_sources` for what was read earlier, and may have been deleted or restricted since, but not erased."""
        _lock_records(ids)
        erased = Subject.objects.filter(id__any=OuterRef("subjects"), erased_at__isnull=False)
        return list(Record.objects.filter(~Exists(erased), pk__in=ids).defer("body"))

    def lock_available(self, ids: Sequence[UUID]) -> list[Record]:
        """`lock_parents`, passing over any that this writer cannot read."""
        readable = Reader(self.by, self.now).readable().filter(pk__in=ids) if self.by else Record.objects.none()
        return self.lock_parents(list(readable.values_list("pk", flat=True)))

    def _insert(
        self,
        kind: str,
        content: Any,
        lifetime: Lifetime,
        lineage: Lineage,
        code: str | None,
        lookups: Sequence[str],
        until: datetime | None = None,
    ) -> Record:
        parents, retention_class = lineage.parents, self._class(code or lifetime.value)
        named = enrol(lineage.subjects)
        record = prepared.new(
            Record,
            id=lineage.id or uuid4(),
            folder=self.folder,
            kind=kind,
            lifetime=lifetime,
            author=self.by,
            created_at=self.now,
            body=jsontext.dumps(content).encode(),
            key=secrets.token_bytes(32),
            subjects=[*named, *lineage.about],
            named=named or None,
            purposes=inheritance.shared_purposes(
                [lineage.purposes or self.folder.purposes, retention_class.purposes, *(p.purposes for p in parents)]
            ),
            sensitivity=inheritance.strictest(filter(None, [lineage.sensitivity, *(p.sensitivity for p in parents)])),
            retention_class=retention_class,
            follows_parents=inheritance.follows_parents(kind, lifetime),
            ends_by=until,
            people_only=lineage.people_only or any(each and each.people_only for each in (lineage.replaces, *parents)),
        )
        if old := lineage.replaces:
            record.series, record.version, record.owner_id = old.series or old.pk, old.version + 1, old.owner_id
            record.counted_from, record.extended_until = old.counted_from or old.created_at, old.extended_until
            record.source_classes, record.named = old.source_classes, old.named
        self._save(record, content, parents, lookups, is_rolling=lineage.is_rolling)
        return record

    def _save(
        self,
        record: Record,
        content: Any,
        parents: Sequence[Record],
        lookups: Sequence[str],
        *,
        is_rolling: bool = False,
    ) -> None:
        """Fill in the record's inherited fields, dates and search vector, and insert it."""
        record.subjects = sorted({*self.folder.subjects, *record.subjects}.union(*(p.subjects for p in parents)))
        record.sensitivity = inheritance.strictest(each.sensitivity for each in (record, *parents))
        classes = {code for parent in parents for code in (parent.retention_class_id, *parent.source_classes)}
        record.source_classes = sorted(classes.union(record.source_classes))
        if record.status == Status.CURRENT and record.kind not in NEVER_STALE and any_outdated(parents):
            record.status = Status.STALE
        # What had ended before it arrived stays ended.
        if record.body and not (record.expires_at and record.expires_at <= self.now):
            dates = dates_of(record, record.retention_class, [parent.expires_at for parent in parents])
            record.due_at, record.expires_at = dates.due_at, dates.expires_at
        record.size = len(record.body or b"")
        record.search = words.vector(record.kind, content) if record.body else None
        prepared.insert(record)
        # The vector can take as much memory as the content, and nothing reads it.
        del record.search
        self._link(record, parents, lookups, is_rolling=is_rolling)

    def _link(self, record: Record, parents: Sequence[Record], lookups: Sequence[str], *, is_rolling: bool) -> None:
        folder = self.folder
        if parents:
            last, covered = _covered(record.kind, parents) if is_rolling else (None, set())
            linked = [parent for parent in parents if parent.pk not in covered]
            into = [None if parent.folder_id == folder.pk else folder.pk for parent in linked]
            covers = [parent is last for parent in linked]
            prepared.send(_LINK, [record.pk, [parent.pk for parent in linked], into, covers])
        if lookups:
            add_lookups(record.pk, folder.pk, lookups)
        if others := sorted(set(record.subjects) - {*folder.subjects, *folder.other_subjects}):
            folder.other_subjects = [*folder.other_subjects, *others]
            prepared.send(_ADD_SUBJECTS, [others, folder.pk])

    def _class(self, code: str) -> RetentionClass:
        self.expect(code)
        return self._classes[code]()


def add_lookups(record_id: UUID, folder_id: UUID, keys: Sequence[str]) -> None:
    prepared.send(_LOOK_UP, [record_id, folder_id, list(keys)])


def _covered(kind: str, parents: Sequence[Record]) -> tuple[Record | None, set[UUID]]:
    """The latest parent of this kind and its own parents, provided that all of those are among `parents`."""
    last = max((each for each in parents if each.kind == kind), key=lambda each: each.created_at, default=None)
    covered = set(parent_ids([last.pk])[last.pk]) if last else set()
    return (last, covered) if covered <= {parent.pk for parent in parents} else (None, set())


def _refuse_credentials(content: Any, field: str) -> None:
    if paths := credentials.found_in(content):
        message = "This holds a credential. Remove it, and cite where it is kept instead."
        raise Invalid({".".join(filter(None, (field, path))) or "content": message for path in paths})


def _lock_records(ids: Sequence[UUID]) -> None:
    prepared.send(_LOCK_SUBJECTS, [list(ids)])
    prepared.send(_LOCK_RECORDS, [list(ids)])


@prepared.SharedLock
def _locked_record(record_id: UUID) -> QuerySet[Record]:
    return Record.objects.filter(pk=record_id).defer("body")
