"""Fills a database quickly: SQL copies the sample cases with all their rows, and spreads them over weeks.

Each copy has its own identifiers, subject, keyed hashes and order number. Its journal's hashes do not verify.
"""

from concurrent.futures import ThreadPoolExecutor

import psycopg

# With the sample cases' own four days, this stays within the dashboard's usual period.
SPREAD = "interval '36 days'"
CASE_TABLES = ["outcome", "checkpoint", "finding", "conflict", "proposal", "revision", "approval", "attempt"]
CASE_TABLES += ["receipt", "verification", "handoff", "escalation", "todo", "case"]
TABLES = {
    "core_event": "stream IN (SELECT id FROM cases_case)",
    "core_stream": "id IN (SELECT id FROM cases_case)",
    **{f"retention_{name}": "true" for name in ("record", "folder", "subject", "edge", "lookup", "pin")},
    **{f"cases_{name}": "true" for name in CASE_TABLES},
}
ACTOR_COLUMNS = ("by_id", "owner_id", "holder_id", "sender_id", "to_id", "actor_id", "author_id")
ORDER = "'no' || left(md5(folder_id::text || n), 10)"
HASHED = "CASE WHEN {0} = '' THEN '' ELSE left(md5({0} || n) || md5(n || {0}), length({0})) END"
SUBJECTS = "CASE WHEN {0} = '{{}}' THEN {0} ELSE ARRAY[{0}[1] + n * 1000] END"
COLUMN_EXPRESSIONS = {
    "cases_case.number": "number - n * %(samples)s",
    "cases_attempt.slot": HASHED,
    "cases_attempt.identity": HASHED,
    "retention_lookup.key": HASHED,
    "retention_subject.key": HASHED,
    "retention_subject.family": HASHED,
    "retention_subject.id": "id + n * 1000",
    "retention_folder.subjects": SUBJECTS,
    "retention_record.subjects": SUBJECTS,
    "retention_record.search": f"CASE WHEN kind = 'task' THEN search || ({ORDER})::tsvector ELSE search END",
    "retention_record.body": f"""
        CASE WHEN kind = 'task' THEN convert_to(replace(convert_from(body, 'UTF8'), 'SERIAL', {ORDER}), 'UTF8')
        ELSE body END
    """,
}
COLUMNS = """
SELECT attname, atttypid::regtype::text, attidentity <> '' FROM pg_attribute
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
"""
# For each index that no foreign key needs, the statements that take it off and put it back.
INDEXES = """
SELECT coalesce('ALTER TABLE ' || indrelid::regclass || ' DROP CONSTRAINT ' || quote_ident(conname),
                'DROP INDEX ' || indexrelid::regclass),
       coalesce('ALTER TABLE ' || indrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname) || ' '
                || pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid))
FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid
WHERE indrelid = %s::regclass
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype = 'f')
"""


def multiply(database_url, cases):
    """Bring a database that holds only the samples up to that many cases. It needs a superuser."""
    with psycopg.connect(database_url) as session:
        sizes = make_room(session, cases)

    def load(table):
        with psycopg.connect(database_url) as session:
            session.execute("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'")
            # Building an index afterwards is far quicker than keeping it up.
            indexes = session.execute(INDEXES, [table]).fetchall()
            for drop, _ in indexes:
                session.execute(drop)
            copy(session, table, sizes)
            for _, create in indexes:
                session.execute(create)
            session.commit()
            session.autocommit = True
            session.execute(f"VACUUM ANALYZE {table}")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(load, TABLES))
    with psycopg.connect(database_url) as session:
        session.execute("ANALYZE core_actor, cases_workflow, cases_destination, retention_scope; CHECKPOINT")


def make_room(session, cases):
    """Renumber the sample cases above their future copies, since they stay the newest."""
    [(samples,)] = session.execute("SELECT count(*) FROM cases_case")
    copies = max(cases // samples - 1, 1)
    session.execute("UPDATE cases_case SET number = number + %s", [copies * samples])
    session.execute("SELECT setval('cases_case_number', max(number)) FROM cases_case")
    session.execute("SELECT setval('retention_subject_id_seq', max(id) + %s * 1000) FROM retention_subject", [copies])
    return {"samples": samples, "copies": copies}


def copy(session, table, sizes):
    """Copy a table's sample rows, oldest first, so that they lie in the order that a real database has."""
    columns = {
        f'"{name}"': _value(table, name, type)
        for name, type, is_identity in session.execute(COLUMNS, [table]).fetchall()
        if not is_identity or f"{table}.{name}" in COLUMN_EXPRESSIONS
    }
    statement = f"""
        WITH sample AS MATERIALIZED (SELECT * FROM {table} WHERE {TABLES[table]})
        INSERT INTO {table} ({", ".join(columns)})
        SELECT copied.* FROM generate_series(%(copies)s::int, 1, -1) n,
        LATERAL (SELECT {", ".join(columns.values())} FROM sample OFFSET 0) copied
    """
    session.execute(statement, sizes)


def _value(table, name, type):
    column = f'"{name}"'
    if special := COLUMN_EXPRESSIONS.get(f"{table}.{name}"):
        return special.format(column)
    if type == "uuid" and not name.endswith(ACTOR_COLUMNS):
        return f"md5(uuid_send({column}) || int4send(n))::uuid"
    if type == "timestamp with time zone":
        return f"{column} - {SPREAD} * (n::float / %(copies)s)"
    return column
