"""Many cases in little time: SQL copies those that are there, each with all its rows, and spreads them over weeks.

Each copy has its own identifiers, subject, keyed hashes and order number. Its journal's hashes do not verify.
"""

from concurrent.futures import ThreadPoolExecutor

# With the specimens' own four days, this stays within the dashboard's usual period.
SPREAD = "interval '36 days'"
OF_CASES = ["outcome", "checkpoint", "finding", "conflict", "proposal", "revision", "approval", "attempt"]
OF_CASES += ["receipt", "verification", "handoff", "escalation", "case"]
TABLES = {
    "core_event": "stream IN (SELECT id FROM cases_case)",
    "core_stream": "id IN (SELECT id FROM cases_case)",
    **{f"retention_{name}": "true" for name in ("record", "folder", "subject", "edge", "lookup", "pin")},
    **{f"cases_{name}": "true" for name in OF_CASES},
}
ACTORS = ("by_id", "owner_id", "holder_id", "sender_id", "to_id", "actor_id", "author_id")
ORDER = "'no' || left(md5(folder_id::text || n), 10)"
HASHED = "CASE WHEN {0} = '' THEN '' ELSE left(md5({0} || n) || md5(n || {0}), length({0})) END"
SUBJECTS = "CASE WHEN {0} = '{{}}' THEN {0} ELSE ARRAY[{0}[1] + n * 1000] END"
SPECIAL = {
    "cases_case.number": "number - n * %(specimens)s",
    "cases_attempt.slot": HASHED,
    "cases_attempt.identity": HASHED,
    "retention_lookup.key": HASHED,
    "retention_subject.key": HASHED,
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


def multiply(connect, cases):
    """Bring a database that holds only the specimens up to that many cases. `connect` gives a superuser's session."""
    with connect() as session:
        sizes = make_room(session, cases)

    def load(table):
        with connect() as session:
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
    with connect() as session:
        session.execute("ANALYZE core_actor, cases_workflow, cases_destination, retention_scope; CHECKPOINT")


def make_room(session, cases):
    """The specimens stay the newest, so they take the highest numbers."""
    [(specimens,)] = session.execute("SELECT count(*) FROM cases_case")
    copies = max(cases // specimens - 1, 1)
    session.execute("UPDATE cases_case SET number = number + %s", [copies * specimens])
    session.execute("SELECT setval('cases_case_number', max(number)) FROM cases_case")
    session.execute("SELECT setval('retention_subject_id_seq', max(id) + %s * 1000) FROM retention_subject", [copies])
    return {"specimens": specimens, "copies": copies}


def copy(session, table, sizes):
    """The oldest first, so that rows lie in the order of time, as they do in a database that has grown."""
    columns = {
        f'"{name}"': _value(table, name, type)
        for name, type, counted in session.execute(COLUMNS, [table]).fetchall()
        if not counted or f"{table}.{name}" in SPECIAL
    }
    statement = f"""
        WITH specimen AS MATERIALIZED (SELECT * FROM {table} WHERE {TABLES[table]})
        INSERT INTO {table} ({", ".join(columns)})
        SELECT copied.* FROM generate_series(%(copies)s::int, 1, -1) n,
        LATERAL (SELECT {", ".join(columns.values())} FROM specimen OFFSET 0) copied
    """
    session.execute(statement, sizes)


def _value(table, name, type):
    column = f'"{name}"'
    if special := SPECIAL.get(f"{table}.{name}"):
        return special.format(column)
    if type == "uuid" and not name.endswith(ACTORS):
        return f"md5(uuid_send({column}) || int4send(n))::uuid"
    if type == "timestamp with time zone":
        return f"{column} - {SPREAD} * (n::float / %(copies)s)"
    return column
