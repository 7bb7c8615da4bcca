"""Pages read few rows, however many cases there are. `benchmarks/pages.py` times them."""

from django.db import connection

from benchmarks import bulk_cases, pages, sample_cases
from casekeep.dashboard.inbox import front
from core.actions.actors import named

CASES = 2000
READ = "SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables"


def test_no_main_page_reads_all_that_matches(db, client, monkeypatch):
    monkeypatch.setattr(front, "MAX_COUNT", 10)
    sample_cases.make()
    session = connection.connection
    session.execute("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL session_replication_role = replica")
    sizes = bulk_cases.make_room(session, CASES)
    for table in bulk_cases.TABLES:
        bulk_cases.copy(session, table, sizes)
    # Tables this small would be read whole only because that is quick.
    session.execute("ANALYZE; SET LOCAL enable_seqscan = off; SET LOCAL random_page_cost = 1")
    case, order = session.execute(pages.SAMPLE, [1]).fetchone()

    read = {}
    for name, (person, path, _, _) in pages.PAGES.items():
        client.force_login(named(person))
        if name == "metrics":
            client.get(path)
        before = dict(session.execute(READ))
        assert pages.shows_data(name, client.get(path.format(case=case, order=order)).text, order), name
        read[name] = {table: rows - before[table] for table, rows in session.execute(READ)}

    # There are over 10,000 records and as many events, and 150 proposals wait.
    for name, rows in read.items():
        assert rows["cases_case"] < 0.7 * CASES and rows["retention_record"] + rows["core_event"] < 2000, (name, rows)
    assert read["inbox"]["cases_proposal"] < 150
