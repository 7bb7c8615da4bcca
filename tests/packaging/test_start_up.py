"""What a process leaves undone as it starts."""

import subprocess
import sys

from tests.support.instance import CHECKOUT

SCRIPT = """
import inspect, sys, django
from django.contrib import admin
from django.core import checks

django.setup()
assert not {"cases.admin", "reconciliation.admin"} & set(sys.modules), "a command loads the admin's sections"

assert not checks.run_checks(tags=["admin"])
assert "cases.admin" in sys.modules, "the checks miss the admin's sections"

import casekeep.wsgi
assert "openpyxl" not in sys.modules
assert not inspect._filesbymodname, "inspect went through every module to find a model's source"
"""


def test_a_process_loads_only_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKEEP_HOME", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "casekeep.settings")
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=CHECKOUT, check=True)
