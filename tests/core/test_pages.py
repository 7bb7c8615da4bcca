from datetime import timedelta

import pytest
from django import forms
from django.http import QueryDict
from django.test import Client
from django.views.defaults import server_error

from core.actions.actors import Access, add_agent, set_active
from core.errors import Blocked, Blocker, Invalid
from core.web.forms import LinesField, PeriodField
from core.web.pages import submit
from tests.support.pages import PASSWORD, form_values, person

LOGIN = "/accounts/login/"


class Refusal(forms.Form):
    reason = forms.CharField()


def refused_with(problem, **options):
    def action():
        raise problem

    form = Refusal(QueryDict("reason=typed+with+care"))
    assert submit(form, action, **options) is None
    assert 'value="typed with care"' in str(form)
    return form


def test_an_action_that_returns_nothing_still_counts_as_done():
    assert submit(Refusal({"reason": "x"}), lambda: None)


def test_an_invalid_form_runs_no_action():
    assert submit(Refusal({}), pytest.fail) is None


def test_a_field_error_is_tied_to_its_control_and_others_go_on_top():
    form = refused_with(Invalid({"why": "Say more.", "due_at": "Too late."}), rename={"why": "reason"})
    assert form.errors == {"reason": ["Say more."], "__all__": ["Due at: Too late."]}
    assert 'aria-describedby="id_reason_error"' in str(form)
    assert 'id="id_reason_error"><li>Say more.' in str(form)


def test_an_error_of_the_whole_has_no_label_and_one_of_a_lists_item_goes_to_its_field():
    form = refused_with(Invalid({"body": "Give one or the other.", "reason.0": "No such line."}))
    assert form.errors == {"__all__": ["Give one or the other."], "reason": ["No such line."]}


def test_every_blocker_is_shown_with_its_remedy():
    form = refused_with(Blocked([Blocker("a", "One.", "Wait.", "time"), Blocker("b", "Two.", "Ask.", "reviewer")]))
    assert form.non_field_errors() == ["One. Wait.", "Two. Ask."]


def test_a_period_is_typed_as_a_number_and_a_unit():
    field = PeriodField(required=False)
    assert field.clean(["90", "minutes"]) == timedelta(minutes=90)
    assert field.clean(["0", "days"]) == timedelta()
    assert field.clean(["", "days"]) is None
    assert field.widget.decompress(timedelta(hours=48)) == [2, "days"]
    for bad in (["-1", "days"], ["1", "aeons"], ["1", ""], ["9" * 30, "days"]):
        with pytest.raises(forms.ValidationError):
            field.clean(bad)


def test_lines_are_trimmed_and_not_repeated():
    assert LinesField().clean(" a \r\n\r\nb, c\na") == ["a", "b, c"]


def test_signed_out_the_start_page_leads_to_the_sign_in_form(client):
    assert client.get("/")["Location"] == f"{LOGIN}?next=/"


def test_a_background_update_never_swaps_in_the_sign_in_form(client):
    assert client.get("/admin/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_signing_in_ignores_case_and_never_leads_to_another_site(db, client):
    person("Administrator", "admin")
    reply = client.post(LOGIN, {"username": "administrator", "password": PASSWORD, "next": "//example.com/"})
    assert reply["Location"] == "/"
    assert client.get("/", follow=True).status_code == 200


def test_agents_and_deactivated_people_cannot_sign_in(db, client):
    agent = add_agent(name="agent", access=Access(), by=None)
    agent.set_password(PASSWORD)
    agent.save()
    set_active(actor=person("leaver", "reviewer"), active=False, by=None)
    for name in ("agent", "leaver"):
        assert "do not match" in client.post(LOGIN, {"username": name, "password": PASSWORD}).text


def test_someone_whose_roles_have_no_pages_is_told_so_and_can_sign_out(db, client):
    client.force_login(person("newcomer"))
    reply = client.get("/", follow=True)
    assert "Ask an administrator" in reply.text
    assert "Sign out" in reply.text
    client.post("/accounts/logout/")
    assert client.get("/")["Location"].startswith(LOGIN)


def test_changing_a_password_keeps_this_login_and_ends_the_others(db, client):
    someone, elsewhere = person("someone", "admin"), Client()
    client.force_login(someone)
    elsewhere.force_login(someone)

    def change(old, new):
        typed = {"old_password": old, "new_password1": new, "new_password2": new}
        return client.post("/accounts/password/", form_values(client.get("/accounts/password/")) | typed)

    assert "incorrectly" in change("a wrong guess", "another long password").text
    assert "too short" in change(PASSWORD, "short").text
    assert change(PASSWORD, "another long password").status_code == 302
    assert client.get("/admin/").status_code == 200
    assert elsewhere.get("/admin/").status_code == 302


def test_pages_allow_no_inline_script_or_style(db, client):
    policy = client.get(LOGIN)["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_an_unknown_time_zone_is_ignored(db, client):
    client.cookies["timezone"] = "Nowhere/Town"
    assert client.get(LOGIN).status_code == 200


def test_errors_have_styled_pages(db, client, rf, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    replies = {
        (400, "could not be read"): client.get(LOGIN, headers={"Host": "not a host"}),
        (403, "form has expired"): Client(enforce_csrf_checks=True).post(LOGIN),
        (404, "Page not found"): client.get("/nowhere/"),
        (413, "too large"): client.post(LOGIN, {"username": "x" * 200}),
        (500, "went wrong"): server_error(rf.get("/")),
    }
    for (status, words), reply in replies.items():
        assert reply.status_code == status
        assert words in reply.text
        assert "core/tokens.css" in reply.text
