"""What every bound form does, shown on a few of them."""

import re
from functools import partial
from io import StringIO
from threading import Event, Thread
from uuid import UUID

import pytest
from django.contrib import messages
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection, transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.test import Client
from django.urls import path

from casekeep import urls
from cases.actions import decisions
from cases.models import Approval, Refusal, Workflow
from core.actions.tokens import authenticate
from core.db.transactions import lock_names, try_lock_name
from core.errors import Conflict
from core.models import Token, UsedFormToken
from core.web.binding import form_page, shows
from core.web.binding.tokens import FIELD
from core.web.pages import page
from tests.cases.test_races import race
from tests.support.instance import eventually
from tests.support.pages import form_values
from tests.support.reviewing import Desk

ISSUE = "/admin/core/token/new/issue/"
committing = pytest.mark.django_db(transaction=True)


def signed_in(caller):
    client = Client()
    client.force_login(caller.actor)
    return client


def secret_in(reply):
    return found[1] if (found := re.search(r'id="secret">([^<]+)', reply.text)) else None


def test_a_form_sent_twice_acts_once_and_both_get_its_result(world, desk):
    shown = desk.open("review-proposal", world.open().propose()["id"])
    first, second = (desk.send(shown, decision="refuse", reason="Not owed.") for _ in range(2))
    assert Refusal.objects.count() == 1
    assert first.redirect_chain == second.redirect_chain
    assert first.text.count("You refused “refund”.") == second.text.count("You refused “refund”.") == 1
    assert "carried out once" in second.text


@committing
def test_requests_that_arrive_together_act_once(world, desk):
    shown = desk.open("review-proposal", world.open().propose()["id"])
    clicks = [Desk(signed_in(world.reviewer)) for _ in range(4)]
    replies = race([partial(each.send, shown, decision="refuse", reason="Not owed.") for each in clicks])
    assert Refusal.objects.count() == 1
    assert all("You refused “refund”." in reply.text for reply in replies)


@committing
def test_a_decision_that_commits_while_the_form_waits_for_its_lock_stops_it(world, desk):
    proposal, colleague = world.open().propose(), world.add_person("colleague")
    shown, replies = desk.open("review-proposal", proposal["id"]), []

    def someone_waits_for_a_lock():
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.rowcount

    sender = Thread(target=lambda: replies.extend(race([partial(desk.send, shown, decision="approve")])))
    with transaction.atomic():
        decisions.request_changes(proposal_id=UUID(proposal["id"]), revision=1, reason="Less.", by=colleague.actor)
        sender.start()
        eventually(someone_waits_for_a_lock, "the form to wait")
    sender.join()
    assert "by colleague" in replies[0].text
    assert not Approval.objects.exists()


def test_a_used_form_that_was_edited_is_not_taken_for_a_double_click(world, desk):
    work = world.open()
    desk.do("by-hand", work.id)
    shown = desk.open("checkpoint-by-hand", work.id)
    desk.send(shown, state="working", summary="First.")
    stopped = desk.send(shown, state="working", summary="Second.")
    assert "already sent" in stopped.text and "You wrote" not in stopped.text
    assert "You wrote checkpoint 2" in desk.send(stopped).text


def test_a_mistake_does_not_use_the_token_up_or_hide_a_change(world, desk):
    proposal = world.open().propose()
    shown = desk.open("review-proposal", proposal["id"])
    assert "This field is required" in desk.send(shown, decision="refuse").text
    assert not UsedFormToken.objects.exists()
    world.approve(proposal, by=world.add_person("colleague"))
    assert "Proposal approved by colleague" in desk.send(shown, decision="refuse").text


@pytest.mark.parametrize("token", ["missing", "garbled", "a colleague's", "expired"])
def test_a_form_without_a_good_token_is_stopped_and_can_be_sent_again(world, token):
    work, client = world.open(resume=False), signed_in(world.reviewer)
    url = f"/cases/{work.id}/cancel/"
    opener = signed_in(world.add_person()) if token == "a colleague's" else client
    typed = form_values(opener.get(url)) | {"reason": "Typed with care."}
    if token == "missing":
        del typed[FIELD]
    elif token == "garbled":
        typed[FIELD] = "é\0" + typed[FIELD][:-3]
    elif token == "expired":
        world.wait(hours=25)
    stopped = client.post(url, typed)
    assert "out of date, so nothing was done" in stopped.text
    assert work.read()["status"] == "open"
    client.post(url, form_values(stopped))
    assert work.read()["ending"] == "Typed with care."


def test_a_purged_token_still_does_not_work_again(world):
    client, url = signed_in(world.admin), ISSUE
    typed = form_values(client.get(url)) | {"actor": world.agent.actor.pk}
    client.post(url, typed)
    issued = Token.objects.count()
    world.wait(hours=23)
    world.run("expiry")
    assert UsedFormToken.objects.count() == 1
    world.wait(hours=2)
    world.run("expiry")
    assert not UsedFormToken.objects.exists()
    assert "out of date" in client.post(url, typed).text
    assert Token.objects.count() == issued


def test_a_double_click_is_shown_the_one_secret_which_is_stored_nowhere(world):
    client, agent = signed_in(world.admin), world.agent.actor
    typed, before = form_values(client.get(ISSUE)) | {"actor": agent.pk}, Token.objects.count()
    secret = secret_in(client.post(ISSUE, typed))
    assert secret_in(client.post(ISSUE, typed)) == secret
    assert (authenticate(secret), Token.objects.count()) == (agent, before + 1)
    call_command("dump_text", stdout=(dump := StringIO()))
    assert secret[3:20] not in dump.getvalue()
    world.wait(minutes=2)
    later = client.post(ISSUE, typed, follow=True)
    assert secret_in(later) is None and "cannot be shown again" in later.text
    assert secret_in(client.post(ISSUE, form_values(client.get(ISSUE)) | {"actor": agent.pk})) != secret


def test_a_used_token_holds_nothing_that_was_typed_or_shown(world, desk):
    work = world.open(objective="canary7")
    desk.do("amend-case", work.id, objective="canary7 again", reason="canary7")
    assert "canary7" not in str(UsedFormToken.objects.values().get())


@pytest.mark.parametrize("path", ["/admin/core/token/nonsense/revoke/", "/holders/%00/confirm/"])
def test_a_form_about_a_row_that_cannot_exist_is_refused(world, path):
    client = signed_in(world.add_person(roles=["admin", "privacy"]))
    assert client.post(path).status_code in (400, 404)


@committing
@pytest.mark.parametrize("lock", [lambda: lock_names(["a"]), lambda: try_lock_name("a")])
def test_a_lock_is_refused_outside_a_transaction(lock):
    with pytest.raises(transaction.TransactionManagementError):
        lock()


calls, called, released = [], Event(), Event()


def forget(request):
    Workflow.objects.create(name="unbound")
    messages.success(request, "Done.")
    return redirect("/")


@form_page(lock=None, atomic=False)
def calling_out(request):
    def call():
        calls.append(connection.in_atomic_block)
        called.set()
        released.wait(60)
        if request.GET.get("fail"):
            raise Conflict("The other system said no.")

    shown = shows(request)
    if request.method == "GET":
        return HttpResponse(shown.new_token())
    shown.press(call)
    messages.success(request, "It answered.")
    return redirect("/answered/")


urlpatterns = [
    path("forgetful/", form_page(lock=None)(forget)),
    path("plain/", page()(forget)),
    path("calling-out/", calling_out),
    *urls.urlpatterns,
]


@pytest.mark.urls(__name__)
def test_a_view_that_forgets_to_bind_its_form_fails_and_changes_nothing(world):
    client = signed_in(world.admin)
    with pytest.raises(ImproperlyConfigured):
        client.post("/forgetful/")
    assert client.post("/plain/").status_code == 405
    assert not Workflow.objects.filter(name="unbound").exists()


@committing
@pytest.mark.urls(__name__)
def test_a_call_to_another_system_is_made_once_and_under_no_lock(world):
    first, second = signed_in(world.admin), signed_in(world.admin)
    typed = {FIELD: first.get("/calling-out/").text}

    def click_again():
        called.wait(60)
        released.set()
        return second.post("/calling-out/", typed)

    replies = race([partial(first.post, "/calling-out/", typed), click_again])
    assert [reply["Location"] for reply in replies] == ["/answered/"] * 2
    assert calls == [False]
    typed = {FIELD: first.get("/calling-out/").text}
    assert [first.post("/calling-out/?fail=1", typed).status_code for _ in range(2)] == [409, 409]
    assert len(calls) == 3
