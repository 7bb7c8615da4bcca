from pathlib import Path

from django.template.loader import get_template

from casekeep.operations.embedded import reloading
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.supervisor import Service, Supervisor
from core import jobs
from tests.support.instance import eventually


def test_the_code_and_the_templates_are_watched():
    folders = reloading.source_folders()
    assert all(folder.is_dir() for folder in folders)
    for file in (jobs.__file__, get_template("base.html").origin.name):
        assert any(Path(file).resolve().is_relative_to(folder) for folder in folders)


def test_an_edit_is_noticed_and_compiled_files_are_not(tmp_path):
    changes = reloading.changes([tmp_path], every=0.05)
    assert not next(changes)
    (tmp_path / "views.pyc").touch()
    assert not next(changes)
    (tmp_path / "page.html").touch()
    eventually(lambda: next(changes), "the change")


def test_a_reload_restarts_running_and_crashed_services_and_leaves_the_broker(tmp_path):
    home, stays_up = Home(tmp_path), ["sh", "-c", "echo up; exec sleep 600"]
    services = [
        Service("web", stays_up, reloads=True),
        Service("worker", ["echo", "up"], reloads=True),
        Service("redis", stays_up),
    ]

    def starts():
        return [home.log(service.name).read_text().count("up") for service in services]

    with (supervisor := Supervisor(home)).running(services):
        eventually(lambda: starts() == [1, 1, 1], "the first start")
        supervisor.reload()
        eventually(lambda: starts() == [2, 2, 1], "the reload")
        assert not any("web" in message.split() for message in supervisor.tend(None))
