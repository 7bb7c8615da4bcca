"""Gives the records that are already stored their sources' classes, their fixed ends and all their words."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from core.rules import jsontext
from retention.rules import words
from retention.rules.vocabulary import GRAPH_KINDS

SOURCE_CLASSES = """
WITH RECURSIVE inherited(id, code) AS (
    SELECT child_id, retention_class_id FROM retention_edge JOIN retention_record parent ON parent.id = parent_id
    UNION
    SELECT child_id, code FROM inherited JOIN retention_edge ON parent_id = inherited.id
)
UPDATE retention_record r SET source_classes = codes
FROM (SELECT id, array_agg(code ORDER BY code) AS codes FROM inherited GROUP BY id) each WHERE each.id = r.id
"""
PARKED_CALLBACKS = """
UPDATE retention_record SET ends_by = expires_at
WHERE folder_id IN (SELECT id FROM retention_folder WHERE kind = 'callback')
"""
WORDS = (
    "UPDATE retention_record SET search = %(words)s WHERE id = %(id)s AND search IS DISTINCT FROM %(words)s::tsvector"
)
BATCH = 50


def index_words(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    record: Any = apps.get_model("retention", "Record")
    kept = record.objects.filter(body__isnull=False).exclude(kind__in=GRAPH_KINDS)
    rows = kept.order_by("pk").values_list("pk", "kind", "body")
    batch = list(rows[:BATCH])
    with schema_editor.connection.cursor() as cursor:
        while batch:
            found = [{"id": id, "words": words.vector(kind, jsontext.loads(bytes(body)))} for id, kind, body in batch]
            cursor.executemany(WORDS, found)
            batch = list(rows.filter(pk__gt=batch[-1][0])[:BATCH])


class Migration(migrations.Migration):
    dependencies = [("retention", "0008_identify_stored_subjects")]

    operations = [
        migrations.RunSQL([SOURCE_CLASSES, PARKED_CALLBACKS], migrations.RunSQL.noop),
        migrations.RunPython(index_words, migrations.RunPython.noop),
    ]
