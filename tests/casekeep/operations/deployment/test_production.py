import os
import runpy
import secrets
import subprocess
import sys
from unittest.mock import patch

import pytest
from django.core.exceptions import ImproperlyConfigured

from casekeep.config import production
from tests.support.instance import CHECKOUT

FIT = {
    "CASEKEEP_PRODUCTION": "true",
    "CASEKEEP_SECRET_KEY": "0123456789abcdef" * 3 + "fedcba9876543210",
    "CASEKEEP_PUBLIC_URL": "https://casekeep.example.com/",
    "CASEKEEP_LEDGER": "/srv/ledger.jsonl",
}


def loaded(file, **environment):
    # Loading the settings would otherwise take over the warnings that pytest collects.
    with patch.dict(os.environ, environment | {"CASEKEEP_LOG_FORMAT": "text"}):
        return runpy.run_path(str(CHECKOUT / "casekeep" / file))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CASEKEEP_PRODUCTION", "ture"),
        ("CASEKEEP_SECRET_KEY", ""),
        ("CASEKEEP_SECRET_KEY", "Tr0ub4dor&3-but-short"),
        ("CASEKEEP_SECRET_KEY", "please-change-me-" * 4),
        ("CASEKEEP_SECRET_KEY", "x" * 60 + "y"),
        ("CASEKEEP_SECRET_KEY", f"django-insecure-{FIT['CASEKEEP_SECRET_KEY']}"),
        ("CASEKEEP_METRICS_TOKEN", "hunter2"),
        ("CASEKEEP_PUBLIC_URL", ""),
        ("CASEKEEP_PUBLIC_URL", "http://cases.example.org"),
        ("CASEKEEP_PUBLIC_URL", "https://cases.example.org/casekeep"),
        ("CASEKEEP_PUBLIC_URL", "https://cases.example.org:https"),
        ("CASEKEEP_LEDGER", ""),
        ("CASEKEEP_LEDGER", "relative.jsonl"),
    ],
)
def test_production_refuses_a_bad_setting_by_name(name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as refusal:
        loaded("settings.py", **FIT | {name: value})
    assert not value or value not in str(refusal.value)


def test_the_secret_that_a_home_generates_is_fit_for_production():
    with patch.dict(os.environ, FIT | {"CASEKEEP_SECRET_KEY": secrets.token_urlsafe(48)}):
        assert production.require_safe_settings() is None


def test_the_web_server_says_all_that_is_missing_without_a_traceback():
    command = [sys.executable, "-m", "gunicorn", "--config=python:casekeep.gunicorn_config", "--check-config"]
    result = subprocess.run(command, env={"CASEKEEP_PRODUCTION": "1"}, cwd=CHECKOUT, capture_output=True, text=True)
    (line,) = result.stderr.strip().splitlines()
    assert result.returncode and all(name in line for name in ("SECRET_KEY", "PUBLIC_URL", "LEDGER", "openssl rand"))


def test_forwarded_headers_are_believed_only_when_a_proxy_is_declared():
    direct, proxied = loaded("settings.py", **FIT), loaded("settings.py", **FIT, CASEKEEP_TRUSTED_PROXIES="1")
    assert proxied.keys() - direct.keys() == {"SECURE_PROXY_SSL_HEADER", "USE_X_FORWARDED_HOST"}
    assert direct["ALLOWED_HOSTS"] == ["casekeep.example.com"]
    assert loaded("gunicorn_config.py", **FIT)["secure_scheme_headers"] == {}


def test_outside_production_nothing_is_demanded_or_redirected():
    older = FIT | {"CASEKEEP_PRODUCTION": "", "CASEKEEP_SECRET_KEY": "short", "CASEKEEP_TRUSTED_PROXIES": "1"}
    assert not [name for name in loaded("settings.py", **older) if "SECURE" in name or "FORWARDED" in name]
    assert "secure_scheme_headers" not in loaded("gunicorn_config.py", **older)
