"""Work out, from the content that survives, which identifier each stored subject stands for.

A subject's key was a hash of its identifier with letter case folded away. Cases list their subjects, and holds and
requests name theirs, so most spellings can be found again. A row whose spelling cannot is left as it is.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import migrations
from django.db.models import F
from django.db.models.functions import Now

from core import keyring, keys
from core.rules import jsontext
from retention.rules import identifiers, spellings
from retention.rules.identifiers import Identifier

BATCH = 500
MAX_SCANNED_BYTES = 100_000
PAPERS = ("hold", "request")

TAG_FOLDER = """
WITH RECURSIVE reached(id) AS (
    SELECT id FROM retention_record WHERE folder_id = %(folder)s
    UNION
    SELECT step.id FROM reached, LATERAL (
        SELECT child_id AS id FROM retention_edge WHERE parent_id = reached.id
        UNION ALL SELECT series FROM retention_record WHERE id = reached.id AND series IS NOT NULL
        UNION ALL SELECT id FROM retention_record WHERE series = reached.id
    ) step
), tagged AS (
    UPDATE retention_record SET subjects = subjects || %(row)s::bigint
    WHERE id IN (SELECT id FROM reached) AND %(row)s <> ALL(subjects) RETURNING folder_id
), others AS (
    UPDATE retention_folder SET other_subjects = other_subjects || %(row)s::bigint
    WHERE id IN (SELECT folder_id FROM tagged) AND id <> %(folder)s AND %(row)s <> ALL(subjects || other_subjects)
)
UPDATE retention_folder SET subjects = subjects || %(row)s::bigint WHERE id = %(folder)s AND %(row)s <> ALL(subjects)
"""


class Upgrade:
    def __init__(self, apps: Any, connection: Any) -> None:
        self.connection = connection
        self.subjects, self.records, self.requests = (
            apps.get_model("retention", name).objects for name in ("Subject", "Record", "PrivacyRequest")
        )
        self.secrets = keyring.secrets_while_migrating()
        self.keys = dict(self.subjects.values_list("pk", "key"))
        # By row, then by exact identifier: the identifier, and the folders that spell it so.
        self.spelt: dict[int, dict[str, tuple[Identifier, set[UUID]]]] = defaultdict(dict)
        # By row, for those that only a paper or a mention spells out. Its letter case proves nothing.
        self.hinted: dict[int, Identifier] = {}
        # Folders whose task was corrected to name someone, which never tagged them.
        self.corrected: list[tuple[UUID, Identifier]] = []

    def read_tasks(self) -> None:
        tasks = self.records.filter(kind="task", folder__kind="case")
        for (folder, rows, series, replaced_at), content in contents(
            tasks, "folder", "subjects", "series", "replaced_at"
        ):
            listed = content.get("subjects") if isinstance(content, dict) else None
            for identifier in parsed(listed if isinstance(listed, list) else []):
                found = self.rows_spelt(identifier, rows)
                for row in found:
                    self.spelt[row].setdefault(identifier.exact, (identifier, set()))[1].add(folder)
                if series and not replaced_at and not found:
                    self.corrected.append((folder, identifier))

    def read_papers(self) -> None:
        for (folder, rows), content in contents(self.records.filter(kind__in=PAPERS), "folder", "subjects"):
            for identifier in parsed([content.get("subject")] if isinstance(content, dict) else []):
                for row in self.rows_spelt(identifier, rows):
                    self.hinted[row] = identifier
                    if identifier.exact in self.spelt.get(row, ()):
                        self.spelt[row][identifier.exact][1].add(folder)

    def read_mentions(self) -> None:
        """A record that was tagged by itself often holds the address or number that it was tagged with."""
        tagged = self.records.exclude(subjects__contained_by=F("folder__subjects")).filter(size__lte=MAX_SCANNED_BYTES)
        for (rows,), content in contents(tagged, "subjects"):
            if unknown := [row for row in rows if row not in self.spelt and row not in self.hinted]:
                for identifier in parsed(spellings.contacts_in(content)):
                    self.hinted |= dict.fromkeys(self.rows_spelt(identifier, unknown), identifier)

    def identify(self) -> None:
        erased = set(self.subjects.exclude(erased_at=None).values_list("pk", flat=True))
        rows = []
        for id in self.spelt.keys() | self.hinted.keys():
            found = [identifier for identifier, _ in self.spelt.get(id, {}).values()]
            identifier = found[0] if found else self.hinted[id]
            row = self.subjects.model(pk=id, family=self.hash(identifier.family), alias="", merged=False)
            # An erasure that has run reached every letter case, and its marker goes on matching them all.
            if len(found) > 1 and id not in erased:
                row.merged = True
            elif identifier.kind != identifiers.OTHER or (found and id not in erased):
                row.alias = self.exact_key(identifier)
            rows.append(row)
        self.subjects.bulk_update(rows, ["family", "alias", "merged"], batch_size=BATCH)
        for row in rows:
            for identifier, folders in self.spelt[row.pk].values() if row.merged else ():
                self.tag(folders, identifier)
        for folder, identifier in self.corrected:
            self.tag([folder], identifier)

    def widen_restrictions(self) -> None:
        living = self.subjects.filter(erased_at=None)
        for family, since in (
            living.exclude(restricted_at=None).exclude(family="").values_list("family", "restricted_at")
        ):
            living.filter(family=family, restricted_at=None).update(restricted_at=since)

    def fix_packages(self) -> None:
        """A package that is still on offer holds no more than it does now."""
        merged = self.subjects.filter(merged=True).values_list("pk", flat=True)
        for request in self.requests.filter(kind="access", executed_at__gt=Now() - timedelta(days=30)):
            rows = request.subjects
            if merged.filter(pk__in=rows).exists():
                rows = list(set(request.folder.subjects) - set(rows)) or rows
            theirs = self.records.filter(subjects__overlap=rows, destroyed_at=None, created_at__lte=request.executed_at)
            request.checked = list(theirs.exclude(folder__kind__in=PAPERS).values_list("pk", flat=True))
            request.save(update_fields=["checked"])

    def tag(self, folders: Iterable[UUID], identifier: Identifier) -> None:
        row, _ = self.subjects.get_or_create(
            key=self.exact_key(identifier), erased_at=None, defaults={"family": self.hash(identifier.family)}
        )
        with self.connection.cursor() as cursor:
            cursor.executemany(TAG_FOLDER, [{"folder": folder, "row": row.pk} for folder in folders])

    def rows_spelt(self, identifier: Identifier, rows: list[int]) -> list[int]:
        hashes = {keys.pseudonym_under(secret, "subject", identifier.folded) for secret in self.secrets}
        return [row for row in rows if self.keys.get(row) in hashes]

    def exact_key(self, identifier: Identifier) -> str:
        return self.hash(identifier.exact, "exact subject" if identifier.kind == identifiers.OTHER else "subject")

    def hash(self, text: str, purpose: str = "subject") -> str:
        return keys.pseudonym_under(self.secrets[0], purpose, text)


def contents(records: Any, *fields: str) -> Iterator[tuple[list[Any], Any]]:
    for *values, body in records.filter(destroyed_at=None).values_list(*fields, "body").iterator(BATCH):
        yield values, jsontext.loads(bytes(body))


def parsed(names: Iterable[object]) -> Iterator[Identifier]:
    return (identifiers.parse(name, region=settings.PHONE_REGION) for name in names if name and isinstance(name, str))


def identify_subjects(apps: Any, schema_editor: Any) -> None:
    if not apps.get_model("retention", "Folder").objects.exists():
        return
    upgrade = Upgrade(apps, schema_editor.connection)
    upgrade.read_tasks()
    upgrade.read_papers()
    upgrade.read_mentions()
    upgrade.identify()
    upgrade.widen_restrictions()
    upgrade.fix_packages()


class Migration(migrations.Migration):
    dependencies = [("core", "0006_site_keys"), ("retention", "0007_sources_and_subjects")]

    operations = [migrations.RunPython(identify_subjects, migrations.RunPython.noop)]
