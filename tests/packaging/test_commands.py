"""Commands, run as processes while `start` is not running."""

import pytest

from tests.packaging.test_start import only_message


@pytest.mark.long
def test_commands_at_once_share_one_new_database_and_stop_it(make_instance):
    instance = make_instance(migrated=False)
    commands = [instance.spawn("add_agent", f"agent-{number}") for number in range(3)]
    assert [(command.communicate()[1], command.returncode) for command in commands] == [("", 0)] * 3
    assert not (instance.home / "postgres/postmaster.pid").exists()

    dump = instance.run("dump_text").stdout
    assert all(f"name=agent-{number}" in dump for number in range(3))
    assert "Nobody is called 'stranger'" in only_message(instance.run("add_token", "stranger", check=False))


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("DATABASE_URL", "postgresql://me:hunter2@/casekeep?host={folder}", "The database is not available"),
        ("DATABASE_URL", "mysql://me:hunter2@/casekeep", "DATABASE_URL must name a PostgreSQL database"),
        ("REDIS_URL", "hunter2", "REDIS_URL must look like"),
        ("CASEKEEP_POSTGRES_BIN", "{folder}", "holds no PostgreSQL 15 or newer"),
        ("CASEKEEP_HOME", "{folder}/file", "Set CASEKEEP_HOME to a folder of yours"),
    ],
)
def test_a_wrong_setting_gets_one_message(make_instance, tmp_path, variable, value, expected):
    (tmp_path / "file").touch()
    instance = make_instance(migrated=False, env={variable: value.format(folder=tmp_path)})
    message = only_message(instance.run("dump_text", check=False))
    assert expected in message
    assert "hunter2" not in message


def test_a_lost_secret_is_not_replaced_and_can_be_given_in_the_environment(make_instance):
    instance = make_instance()
    (instance.home / "secret_key").unlink()
    assert "secret key that is missing" in only_message(instance.run("dump_text", check=False))

    instance.env |= {"CASEKEEP_SECRET_KEY": "$new", "CASEKEEP_RETIRED_KEYS": "old, older"}
    script = "from django.conf import settings as s; print(s.SECRET_KEY, s.SECRET_KEY_FALLBACKS)"
    assert instance.run("shell", "--verbosity=0", "-c", script).stdout == "$new ['old', 'older']\n"
    assert not (instance.home / "secret_key").exists()


def test_help_starts_no_database(make_instance):
    instance = make_instance(migrated=False)
    assert "Print every row" in instance.run("dump_text", "--help").stdout
    listed = instance.run().stdout
    assert "Print every row" in listed and "runserver" not in listed
    assert not (instance.home / "postgres").exists()


def test_a_mistaken_home_is_neither_backed_up_nor_verified(make_instance, tmp_path):
    instance = make_instance(migrated=False)
    for arguments in (["backup", tmp_path / "monday"], ["verify"]):
        assert f"no database in {instance.home}" in only_message(instance.run(*arguments, check=False))
    assert not (instance.home / "postgres").exists()


def test_no_command_empties_the_database(make_instance):
    assert "never empties" in only_message(make_instance(migrated=False).run("flush", "--noinput", check=False))


def test_waking_a_job_is_quiet_when_no_worker_runs(make_instance):
    result = make_instance().run("shell", "--verbosity=0", "-c", "from core import jobs; jobs.wake('expiry')")
    assert result.stderr == ""
