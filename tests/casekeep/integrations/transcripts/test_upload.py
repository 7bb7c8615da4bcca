import re

import pytest
from django.core.files import uploadedfile
from django.urls import reverse

from casekeep.integrations.transcripts import views
from cases.models import Case
from core.actions.actors import Access, add_person
from tests.casekeep.integrations.transcripts.samples import lines, messages, runs
from tests.support.pages import PASSWORD, person

pytestmark = pytest.mark.django_db


@pytest.fixture
def send(client):
    client.force_login(person("reviewer", "reviewer"))

    def post(text, step="preview", **fields):
        file = uploadedfile.SimpleUploadedFile("runs.jsonl", text.encode())
        data = {"file": file, "workflow": "support", "step": step, **fields}
        return client.post(reverse("import-transcripts"), data, headers={"HX-Request": "true"})

    return post


def test_a_preview_saves_nothing_and_knows_what_is_already_there(send):
    assert "Import 2 cases" in send(lines(runs(2))).text
    assert not Case.objects.exists()
    assert "Imported 2 cases" in send(lines(runs(2)), "import").text
    assert "Import 1 case<" in send(lines(runs(3) + runs(3))).text


def test_the_page_says_which_encoding_it_used_and_takes_another(send):
    assert "read as utf-8" in send(lines(runs(1))).text
    assert "cafÃ©" in send(lines(runs(1)), encoding="latin-1").text


def test_a_long_import_goes_on_over_several_requests(send, monkeypatch):
    monkeypatch.setattr(views, "SECONDS_PER_REQUEST", -1)
    first = send(lines(runs(2)), "import").text
    assert "1 of 2 runs done" in first
    made = re.search(r'"made": (\d+)', first)[1]
    assert "Imported 2 cases" in send(lines(runs(2)), "import", made=made).text


def test_a_large_upload_never_touches_the_disk(send, monkeypatch):
    monkeypatch.setattr(uploadedfile.TemporaryUploadedFile, "__init__", None)
    assert "Import 1 case" in send(lines([runs(1)[0] | {"pad": "x" * 3_000_000}])).text


def test_an_upload_past_the_limit_is_refused_before_it_is_read(client, send):
    size = str(views.MAX_FILE_BYTES * 2)
    response = client.post(reverse("import-transcripts"), b"x", "text/plain", CONTENT_LENGTH=size)
    assert response.status_code == 413
    assert "over 20 MiB" in response.text


@pytest.mark.parametrize(
    ("text", "fields", "why"),
    [
        ("name,amount\nlamp,4\n", {}, "not valid JSON"),
        ('{"orders": [1, 2]}', {}, "holds no runs"),
        (lines(runs(1)), {"encoding": "turkish"}, "is not an encoding"),
        (lines(runs(1)), {"workflow": "a/b"}, "use no slash"),
    ],
)
def test_what_cannot_be_imported_gets_the_reason(send, text, fields, why):
    assert why in send(text, "import", **fields).text
    assert not Case.objects.exists()


def test_markup_in_a_transcript_stays_text(send):
    page = send(lines([messages(request="<b>Pay</b>", steps=[("<b>pay</b>", {}, "ok")])])).text
    assert "&lt;b&gt;Pay" in page
    assert "<b>" not in page


@pytest.mark.parametrize(("role", "status"), [("reviewer", 200), ("manager", 200), ("admin", 403), ("privacy", 403)])
def test_only_reviewers_and_managers_import(client, send, role, status):
    client.force_login(person("someone", role))
    assert send(lines(runs(1)), "import").status_code == status
    assert Case.objects.exists() == (status == 200)


@pytest.mark.parametrize("step", ["preview", "import"])
def test_nobody_imports_into_a_workflow_that_is_not_theirs(client, send, step):
    access = Access(roles=["reviewer"], workflows=["billing"])
    client.force_login(add_person(name="limited", access=access, password=PASSWORD, by=None))
    assert "not entitled" in send(lines(runs(1)), step).text
    assert not Case.objects.exists()


def test_an_upload_needs_the_csrf_token(client, send):
    client.handler.enforce_csrf_checks = True
    assert send(lines(runs(1)), "import").status_code == 403
