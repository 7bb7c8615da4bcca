"""The least that Django and DRF can do to save a step: the yardstick for Casekeep's own calls."""

TABLES = """
CREATE TABLE bare_task (id bigint PRIMARY KEY, steps integer NOT NULL);
CREATE TABLE bare_state (id bigserial PRIMARY KEY, task_id bigint NOT NULL, data jsonb NOT NULL);
CREATE TABLE bare_entry (id bigserial PRIMARY KEY, task_id bigint NOT NULL, number integer NOT NULL);
INSERT INTO bare_task SELECT generate_series(1, 100), 0;
"""
