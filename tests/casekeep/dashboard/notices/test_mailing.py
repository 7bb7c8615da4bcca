import runpy
import ssl
import subprocess
from importlib.util import find_spec

import pytest
from aiosmtpd.smtp import AuthResult

from casekeep.dashboard.notices import creation
from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.models import Notice
from tests.support.mail import staff


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path.with_suffix(".key")]
    subject = ["-subj", "/CN=mail", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *subject, "-out", path], check=True, capture_output=True)
    return path


def test_after_an_outage_only_what_still_waits_is_mailed(world, mail, told):
    first = staff(world, "first")
    decided, waiting = (world.open().propose(subject=f"order-{number}") for number in range(2))
    creation.tell(first.actor, Kind.ALERT, occasion="once", title="Waiting", path="/", detail="12 items")
    mail.stop()
    assert told() == {}
    mail.start()
    world.approve(decided)
    world.wait(minutes=1)
    letter = told()["first"]
    assert waiting["id"] in letter and "12 items" in letter and decided["id"] not in letter
    assert not creation.tell(first.actor, Kind.ALERT, occasion="once", title="Waiting", path="/")


def test_questions_and_mentions_are_mailed_once_with_none_of_their_words(world, told):
    staff(world, "first"), staff(world, "boss", roles=["manager"])
    case = world.open(owner="first")
    case.leased("questions", text="canary7")
    world.reviewer.post(f"{case.path}/comments", text="@boss canary7")
    sent = told()
    assert "has a question" in sent["first"] and "mentioned you" in sent["boss"] and "canary7" not in str(sent)
    assert told() == {}


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_mail_goes_over_tls_with_a_password(world, mail, told, certificate, settings, monkeypatch, scheme):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"casekeep", b"p@ss/word"), handled=False)

    def send_with(password):
        monkeypatch.setenv("CASEKEEP_EMAIL_URL", f"{scheme}://casekeep:{password}@127.0.0.1:{mail.port}")
        for name, value in runpy.run_path(find_spec("casekeep.settings").origin).items():
            if name.startswith("EMAIL_"):
                setattr(settings, name, value)
        world.wait(minutes=5)
        return told().keys(), Notice.objects.get().trouble

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    # The server counts only STARTTLS as TLS.
    upgrading = {"tls_context": context, "require_starttls": True}
    security = upgrading if scheme == "smtp+tls" else {"ssl_context": context, "auth_require_tls": False}
    mail.stop()
    mail.start(authenticator=check, auth_required=True, **security)
    staff(world, "first")
    world.open().propose()

    assert send_with("p%40ss%2Fword") == (set(), "insecure")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert send_with("wrong") == (set(), "sign_in")
    assert send_with("p%40ss%2Fword") == ({"first"}, "")
