"""The manual's procedures, on the compose file's services."""

import os
import re
import shutil
import ssl
import subprocess

import httpx
import pytest

from casekeep.operations.embedded import account
from tests.casekeep.operations.deployment.stack import conda_program
from tests.support.instance import CHECKOUT, eventually

pytestmark = pytest.mark.long

CASE = {"workflow": "refunds", "objective": "Refund", "outcomes": [{"key": "refund", "description": "Pay"}]}
PAT = "email:pat@example.com"


@pytest.fixture
def site(stack):
    stack.casekeep("migrate")
    stack.password = stack.casekeep("add_user", "first", "--role", "admin", "reviewer", "privacy").split()[-1]
    stack.token = stack.casekeep("add_token", "first")
    stack.start("web")
    stack.await_health("web")
    return stack


def post(site, path, **body):
    return site.call(site.token, "POST", path, **body).raise_for_status().json()


def keep_a_note(site):
    case = post(site, "/cases", **CASE, subjects=[PAT])["id"]
    return post(site, f"/cases/{case}/records", kind="note", lifetime="workflow", content="walrus")["id"]


def erase(site):
    request = f"/privacy-requests/{post(site, '/privacy-requests', kind='erasure', subject=PAT)['id']}"
    post(site, f"{request}/verify-identity", method="Signed in.")
    post(site, f"{request}/execute")


def check_erased_and_frozen(site, note):
    site.start("web")
    site.await_health("web")
    assert site.call(site.token, "GET", f"/records/{note}").status_code == 410
    assert len(site.call(site.token, "GET", "/freezes").json()["results"]) == 1
    assert "walrus" not in site.casekeep("dump_text")


def start_nginx(site):
    """Gives the certificate."""
    folder = site.folder
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True)
    server = re.sub(r"/etc/ssl/casekeep|/var/log/nginx", str(folder), (CHECKOUT / "deploy/nginx.conf").read_text())
    server = server.replace(":8000", f":{site.ports['8000']}").replace(" 443 ", f" 127.0.0.1:{site.public_port} ")
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = (
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {scratch} {server}}}"
    )
    (folder / "nginx.conf").write_text(f"{'user root;' if os.geteuid() == 0 else ''} {whole}")
    site.processes["nginx"] = subprocess.Popen([conda_program("nginx", 1), "-e", "stderr", "-c", folder / "nginx.conf"])
    eventually(lambda: (folder / "pid").exists() or site.processes["nginx"].poll(), "nginx")
    return folder / "certificate.pem"


def test_a_person_signs_in_through_nginx(site):
    trusted = ssl.create_default_context(cafile=start_nginx(site))
    with httpx.Client(base_url=site.public_url, verify=trusted, trust_env=False, follow_redirects=True) as browser:
        form = browser.get("/")
        fields = {"username": "first", "password": site.password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        page = browser.post(form.url, data=fields, headers={"Origin": site.public_url})
        assert (page.status_code, str(page.url)) == (200, f"{site.public_url}/inbox/")
        assert all(cookie.secure for cookie in browser.cookies.jar)
        assert "max-age" in page.headers["Strict-Transport-Security"]
        assert page.headers["X-Request-ID"] in (site.folder / "casekeep.log").read_text()

        for _ in range(2):
            post(site, "/cases", **CASE)
        headers = {"Authorization": f"Bearer {site.token}", "X-Forwarded-Host": "elsewhere.example.com"}
        assert browser.get("/api/v1/cases?limit=1", headers=headers).json()["next"].startswith(site.public_url)
        assert browser.get("/metricsz").status_code == 404


def test_a_backup_restores_without_a_superuser(site):
    note = keep_a_note(site)
    site.casekeep("backup", "/backups/monday")
    erase(site)
    site.stop("web")
    site.casekeep("restore", "/backups/monday")
    check_erased_and_frozen(site, note)


def test_point_in_time_recovery_does_not_undo_an_erasure(site):
    base = site.folder / "base"
    site.run("postgres", "pg_basebackup", f"--host={site.data}", "--port=5432", "-Upostgres", "-cfast", "-D", base)
    note = keep_a_note(site)
    moment = site.psql("--command", "SELECT now()")
    erase(site)
    site.stop("web")
    site.stop("postgres")

    shutil.copytree(site.data / "pg_wal", base / "archive")
    shutil.rmtree(site.data)
    base.rename(site.data)
    (site.data / "recovery.signal").touch()
    (site.data / "postgresql.auto.conf").write_text(
        f"restore_command = 'cp archive/%f %p'\nrecovery_target_time = '{moment}'\nrecovery_target_action = promote\n"
    )
    account.hand_over(site.data)
    site.start("postgres")
    site.await_health("postgres")
    eventually(lambda: site.psql("--command", "SELECT pg_is_in_recovery()") == "f", "the recovery to end")
    assert site.psql("--dbname=casekeep", "--command", "SELECT count(*) FROM retention_privacyrequest") == "0"

    assert "now replayed: 1." in site.casekeep("finish_restore")
    check_erased_and_frozen(site, note)
