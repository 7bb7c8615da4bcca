"""Writing content. This is the only way in."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core import prepared
from core.errors import Erased, Invalid, NotFound
from core.models import Actor
from core.rules import jsontext
from retention.actions.subjects import enrol
from retention.models import Folder, Record, RetentionClass
from retention.queries.access import Reader, about_a_restricted_subject, refusal
from retention.queries.changes import Seal, seal_on
from retention.queries.classes import class_named
from retention.queries.dates import dates_of
from retention.queries.lineage import any_outdated
from retention.rules import credentials, inheritance, words
from retention.rules.vocabulary import NEVER_STALE, Lifetime, Sensitivity, Status, Withheld

_SEALED = "A subject of this was erased or restricted, so nothing new may be kept here. Open a new case."
_LINK = 'INSERT INTO retention_edge (child_id, parent_id, "into") SELECT %s, * FROM unnest(%s::uuid[], %s::uuid[])'
_LOOK_UP = "INSERT INTO retention_lookup (record_id, folder_id, key) SELECT %s, %s, unnest(%s::text[])"
_ADD_SUBJECTS = "UPDATE retention_folder SET other_subjects = other_subjects || %s::bigint[] WHERE id = %s"
_HOLD_RECORDS = "SELECT FROM retention_record WHERE id = ANY(%s::uuid[]) ORDER BY id FOR SHARE"
_HOLD_SUBJECTS = """
SELECT FROM retention_subject
WHERE id = ANY(ARRAY(SELECT unnest(subjects) FROM retention_record WHERE id = ANY(%s::uuid[]))) ORDER BY id FOR SHARE
"""


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """Where a record comes from and whom it concerns, beyond what its folder says."""

    parents: Sequence[Record] = ()
    subjects: Sequence[str] = ()
    purposes: Sequence[str] = ()
    sensitivity: Sensitivity | None = None
    # Subjects by their rows.
    about: Sequence[int] = ()
    # The version before this one.
    replaces: Record | None = None


NO_LINEAGE = Lineage()


@dataclass
class Writer:
    """Writes to one folder, within one transaction."""

    folder: Folder
    by: Actor | None
    now: datetime
    _classes: dict[str, RetentionClass] = field(default_factory=dict)

    @cached_property
    def seal(self) -> Seal:
        return seal_on(self.folder.subjects, lock=True)

    def require_unsealed(self) -> None:
        if self.seal.restricted:
            raise Erased(_SEALED)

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
        self.require_unsealed()
        if paths := credentials.found_in(content):
            message = "This holds a credential. Remove it, and cite where it is kept instead."
            raise Invalid({".".join(filter(None, (field, path))) or "content": message for path in paths})
        return self._insert(kind, content, lifetime, lineage, retention_class, lookups)

    def keep_evidence(
        self,
        kind: str,
        content: dict[str, Any],
        *,
        lookups: Sequence[str] = (),
        about: Sequence[int] = (),
        echoes: Record | None = None,
    ) -> Record | None:
        """Keep what must never be turned away: credentials are masked and listed, and erased subjects get no text.

        `echoes` is a record whose words it may repeat, so that erasing that one reaches it.
        """
        if self.seal.erased:
            return None
        parents = []
        if echoes:
            self._seal_beyond(echoes.subjects)
            parents = _held(echoes.pk)
            about = [*about, *parents[0].subjects]
            if parents[0].restricted_at:
                return None
        if self._seal_beyond(about).erased:
            return None
        return self._keep(kind, content, Lineage(about=about, parents=parents), lookups)

    def keep_paper(self, kind: str, content: dict[str, Any]) -> Record:
        """For a hold's or a request's own folder, which must stay usable while its subject is restricted."""
        seal_on(self.folder.subjects, lock=True)
        return self._keep(kind, content, NO_LINEAGE, ())

    def _seal_beyond(self, subjects: Sequence[int]) -> Seal:
        """Hold those that `seal` does not."""
        return seal_on(sorted(set(subjects) - set(self.folder.subjects)), lock=True)

    def _keep(self, kind: str, content: dict[str, Any], lineage: Lineage, lookups: Sequence[str]) -> Record:
        content, masked = credentials.mask(content)
        content = {**content, "masked": masked} if masked else content
        return self._insert(kind, content, Lifetime.EVIDENCE, lineage, None, lookups)

    def lock_parents(self, ids: Sequence[UUID], *, field: str = "parents") -> list[Record]:
        """Hold these records until the transaction ends, so that nothing is born from one that is being erased."""
        if not ids or self.by is None:
            return []
        wanted = sorted(set(ids))
        _hold(wanted)
        readings = Reader(self.by, self.now).read_all(Record.objects.filter(pk__in=wanted).defer("body"))
        for id in wanted:
            if withheld := readings[id].withheld if id in readings else Withheld.NOT_ENTITLED:
                problem = refusal(withheld)
                raise Invalid({field: f"{id}: {problem.detail}"}) if isinstance(problem, NotFound) else problem
        return [reading.record for reading in readings.values()]

    def lock_sources(self, ids: Sequence[UUID]) -> list[Record]:
        """`lock_parents` for a new version's, which its writer need not be able to read, and which may have expired."""
        _hold(ids)
        sources = Record.objects.filter(pk__in=ids, restricted_at=None).defer("body")
        return list(sources.exclude(about_a_restricted_subject()))

    def lock_available(self, ids: Sequence[UUID]) -> list[Record]:
        """`lock_parents`, passing over any that this writer cannot read."""
        readable = Reader(self.by, self.now).readable().filter(pk__in=ids) if self.by else Record.objects.none()
        return self.lock_parents(list(readable.values_list("pk", flat=True)))

    def _insert(
        self, kind: str, content: Any, lifetime: Lifetime, lineage: Lineage, code: str | None, lookups: Sequence[str]
    ) -> Record:
        parents, retention_class = lineage.parents, self._class(code or lifetime.value)
        body = jsontext.dumps(content).encode()
        inherited = {subject for parent in parents for subject in parent.subjects}
        record = Record(
            folder=self.folder,
            kind=kind,
            lifetime=lifetime,
            author=self.by,
            created_at=self.now,
            body=body,
            key=secrets.token_bytes(32),
            search=None if kind == "embedding" else words.vector(content),
            size=len(body),
            subjects=sorted({*self.folder.subjects, *enrol(lineage.subjects), *lineage.about, *inherited}),
            purposes=inheritance.shared_purposes(
                [lineage.purposes or self.folder.purposes, retention_class.purposes, *(p.purposes for p in parents)]
            ),
            sensitivity=inheritance.strictest(filter(None, [lineage.sensitivity, *(p.sensitivity for p in parents)])),
            status=Status.STALE if kind not in NEVER_STALE and any_outdated(parents) else Status.CURRENT,
            retention_class=retention_class,
            follows_parents=inheritance.follows_parents(kind, lifetime),
        )
        if old := lineage.replaces:
            record.series, record.version, record.owner_id = old.series or old.pk, old.version + 1, old.owner_id
            record.counted_from, record.extended_until = old.counted_from or old.created_at, old.extended_until
        dates = dates_of(record, retention_class, [parent.expires_at for parent in parents])
        record.due_at, record.expires_at = dates.due_at, dates.expires_at
        prepared.insert(record)
        self._link(record, parents, lookups)
        return record

    def _link(self, record: Record, parents: Sequence[Record], lookups: Sequence[str]) -> None:
        folder = self.folder
        if parents:
            into = [None if parent.folder_id == folder.pk else folder.pk for parent in parents]
            prepared.run(_LINK, [record.pk, [parent.pk for parent in parents], into])
        if lookups:
            prepared.run(_LOOK_UP, [record.pk, folder.pk, list(lookups)])
        if others := sorted(set(record.subjects) - {*folder.subjects, *folder.other_subjects}):
            folder.other_subjects = [*folder.other_subjects, *others]
            prepared.run(_ADD_SUBJECTS, [others, folder.pk])

    def _class(self, code: str) -> RetentionClass:
        if code not in self._classes:
            self._classes[code] = class_named(code)
        return self._classes[code]


def _hold(ids: Sequence[UUID]) -> None:
    prepared.run(_HOLD_SUBJECTS, [list(ids)])
    prepared.run(_HOLD_RECORDS, [list(ids)])


@prepared.SharedLock
def _held(record_id: UUID) -> QuerySet[Record]:
    return Record.objects.filter(pk=record_id).defer("body")
