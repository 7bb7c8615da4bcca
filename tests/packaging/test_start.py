"""`casekeep start`, run as a process."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import psutil
import pytest

from core.models import Heartbeat
from tests.support.instance import eventually

AWKWARD = "a home, with 'spaces' & é/" + "long " * 30 + "name"


def processes_of(instance):
    """Everything that `start` runs, PostgreSQL included even where another process started it."""
    supervisor = psutil.Process(instance.process.pid)
    return list({supervisor, postmaster(instance), *supervisor.children(recursive=True)})


def postmaster(instance):
    return psutil.Process(int((instance.home / "postgres/postmaster.pid").read_text().split()[0]))


def survivors(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def only_message(result):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    return line


def await_job_by(instance, worker):
    query = "SELECT 1 FROM core_heartbeat WHERE job = 'reconciliation' AND executor LIKE %s"
    eventually(lambda: instance.sql(query, [f"%:{worker.pid}"]), "the worker to run a job")


@pytest.fixture
def running(shared_instance):
    """The module's installation, started again if a test has stopped it."""
    return shared_instance if shared_instance.process.poll() is None else shared_instance.start()


def test_a_first_start_makes_an_administrator_and_a_second_keeps_the_data(make_instance):
    instance = make_instance(AWKWARD, migrated=False)
    instance.home.parent.mkdir(mode=0o700)
    instance.start()
    assert re.search(r"Name: +administrator\n +Password: \w{20}\n", instance.output)
    assert instance.sql("SELECT roles FROM core_actor") == [(["admin", "manager", "privacy", "reviewer"],)]
    assert instance.sql("SHOW fsync") == [("on",)]
    await_job_by(instance, instance.child("worker"))
    secret = (instance.home / "secret_key").read_text()
    modes = [
        path.stat().st_mode & 0o777 for path in (instance.home.parent, instance.home, instance.home / "secret_key")
    ]
    assert modes == [0o700, 0o700, 0o600]

    started = processes_of(instance)
    instance.process.send_signal(signal.SIGINT)
    assert instance.process.wait(60) == 0
    assert survivors(started) == []

    instance.start(port=instance.url.rpartition(":")[2])
    assert "Password:" not in instance.output
    assert instance.sql("SELECT name FROM core_actor") == [("administrator",)]
    assert (instance.home / "secret_key").read_text() == secret
    started = processes_of(instance)
    assert instance.stop() == 0
    assert survivors(started) == []


def test_a_busy_port_gets_one_message_and_no_database(make_instance):
    instance = make_instance(migrated=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = instance.run("start", "--port", port, check=False)
    assert only_message(result) == f"Port {port} is already in use. Choose another with --port."
    assert not (instance.home / "postgres").exists()


def test_a_home_in_use_gets_one_message_with_the_address(running):
    result = running.run("start", "--port", 0, check=False)
    assert f"already running at {running.url}" in only_message(result)
    assert running.get("/healthz").status_code == 200


def test_logs_hold_no_query_strings_and_no_data(running):
    running.get("/logged?q=walrus", headers={"Referer": "http://localhost/?q=walrus"})
    with pytest.raises(Exception, match="walrus"):
        running.sql("SELECT %s::uuid", ["walrus"])
    eventually(lambda: '"GET /logged"' in running.log("web"), "the access log")
    assert "walrus" not in running.log("web") + running.log("postgres")


def test_whatever_dies_is_restarted(running):
    instance = running
    await_job_by(instance, instance.child("worker"))
    server = postmaster(instance)
    victims = psutil.Process(instance.process.pid).children()
    assert len(victims) == 5
    assert server in victims
    for victim in victims:
        victim.kill()
    eventually(lambda: instance.output.count("is being restarted") >= 5, "the supervisor to notice")
    eventually(lambda: instance.child("worker"), "a new worker")
    assert instance.get("/healthz").status_code == 200
    await_job_by(instance, instance.child("worker"))


def test_a_start_after_the_supervisor_was_killed_takes_over(running):
    instance = running
    orphans = processes_of(instance)
    # A stopped process cannot obey the signal that it gets when its parent dies.
    os.kill(instance.child("gunicorn").pid, signal.SIGSTOP)
    instance.process.kill()
    instance.process.wait()

    instance.start(port=instance.url.rpartition(":")[2])
    assert instance.sql("SELECT name FROM core_actor") == [("administrator",)]
    assert instance.stop() == 0
    eventually(lambda: not survivors(orphans), "the orphans to end")


@pytest.mark.long
def test_without_redis_jobs_run_through_files_and_a_command_may_outlive_start(make_instance):
    instance = make_instance(env={"CASEKEEP_REDIS_SERVER": "none"})
    script = "from core.models import Actor; print('ready', flush=True); input(); print(Actor.objects.get().name)"
    with instance.spawn("shell", "--verbosity=0", "-c", script, stdin=subprocess.PIPE) as command:
        assert command.stdout.readline() == "ready\n"
        instance.start()
        await_job_by(instance, instance.child("worker"))
        assert not (instance.home / "logs/redis.log").exists()
        server = postmaster(instance)
        assert instance.stop() == 0
        assert command.communicate("\n") == ("administrator\n", "")
    eventually(lambda: not survivors([server]), "the last user to stop the database")


def test_outside_services_replace_the_private_ones(make_instance, database_url, tmp_path_factory):
    path = tmp_path_factory.mktemp("redis") / "socket"
    command = [shutil.which("redis-server"), "--port", "0", "--unixsocket", path, "--save", ""]
    instance = make_instance(migrated=False, env={"DATABASE_URL": database_url, "REDIS_URL": f"unix://{path}"})

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            instance.start()
            eventually(Heartbeat.objects.exists, "the worker to run a job")
            assert len(psutil.Process(instance.process.pid).children()) == 3
            assert not (instance.home / "postgres").exists()
        finally:
            instance.stop()
            redis.terminate()
