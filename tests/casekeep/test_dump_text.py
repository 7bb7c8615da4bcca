import io
import json

import pytest
from django.core.management import call_command
from django.db import connection

pytestmark = pytest.mark.django_db


def dump_of(*rows):
    with connection.cursor() as cursor:
        cursor.execute('CREATE TABLE "odd %s table" (body bytea, words tsvector, extra jsonb)')
        cursor.executemany('INSERT INTO "odd %%s table" VALUES (%s, %s, %s)', rows)
    output = io.StringIO()
    call_command("dump_text", stdout=output)
    return output.getvalue().splitlines()


def test_every_table_is_dumped_even_one_that_no_model_knows():
    lines = dump_of(("Zoë".encode(), "walrus", '{"a": "é"}'), (b"\xff\x00", None, None))
    assert {f"# {table}" for table in connection.introspection.table_names()} <= set(lines)
    assert 'odd %s table\tbody=Zoë\twords=\'walrus\'\textra={"a": "é"}' in lines
    assert "odd %s table\tbody=\\xff\\x00\twords=NULL\textra=NULL" in lines


def test_a_name_is_found_although_json_escaped_it():
    assert any("Zoë" in line for line in dump_of((json.dumps({"name": "Zoë \ud800"}).encode(), None, None)))


def test_content_cannot_add_a_line_or_drive_the_terminal():
    assert "odd %s table\tbody=a\\nb\\x1b[2J\twords=NULL\textra=NULL" in dump_of((b"a\nb\x1b[2J", None, None))


def test_rows_past_the_first_batch_are_dumped():
    lines = dump_of(*[(str(number).encode(), None, None) for number in range(250)])
    assert len({line for line in lines if line.startswith("odd")}) == 250
