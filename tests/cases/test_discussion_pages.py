"""Asking, answering and commenting on the pages."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from casekeep.dashboard.notices.models import Notice
from cases.models import Comment, Mention
from tests.cases.test_comments import ASIDE, comment
from tests.cases.test_questions import answer, ask
from tests.support.forms import forms_in


def send(desk, shown, action, **typed):
    form = next(each for each in forms_in(shown) if each.action.endswith(action))
    return desk.client.post(form.action, form.values | typed, follow=True)


def test_a_reviewer_chooses_an_answer_and_adds_to_it(world, desk):
    question = ask(world.agent, world.open(), choices=["<b>Yes</b>", "No"])
    shown = desk.open("answer-question", question["id"])
    assert "&lt;b&gt;Yes" in shown.text and " checked" not in shown.text.partition("<main")[2].partition("</main")[0]
    for typed in ({}, {"choice": "2"}):
        assert "Choose an answer, or write one." in desk.send(shown, **typed).text
    desk.send(shown, choice="1", text="It was free.")
    assert world.agent.get(f"/questions/{question['id']}")["answer"] == "No\nIt was free."


def test_answering_or_reading_in_the_queue_leads_to_its_next_item(world, desk):
    case = world.open()
    comment(world.manager, case, "@reviewer, look.")
    for path in (f"/cases/questions/{ask(world.agent, case)['id']}/", f"{case.path}/discussion/"):
        form = next(
            each for each in forms_in(desk.client.get(f"{path}?queue")) if each.action.endswith(("/read/", path))
        )
        assert desk.client.post(f"{form.action}?queue", form.values)["Location"] == "/inbox/next/"


def test_an_answer_that_came_second_is_not_sent_and_stays_on_the_page(world, desk):
    question = ask(world.agent, world.open())
    shown = desk.open("answer-question", question["id"])
    answer(world.add_person("quicker"), question)
    text = desk.send(shown, text="My slow answer.").text
    assert all(words in text for words in ("nothing was done", "quicker", "My slow answer."))


def test_the_forms_return_to_their_page_and_never_to_another_site(world, desk):
    case = world.open()
    shown = desk.open("case-discussion", case.id)
    asked = send(desk, shown, "/ask/", text="Is there a photo?", next=f"{case.path}/")
    assert asked.redirect_chain == [(f"{case.path}/", 302)] and "Is there a photo?" in asked.text
    said = send(desk, shown, "/comment/", text=f"@{world.manager.actor.name} @nobody <i>", next="//example.com/")
    assert said.redirect_chain == [(f"{case.path}/discussion/", 302)]
    assert all(words in said.text for words in ("and told manager", "was not told", "&lt;i&gt;"))


def test_a_comment_with_a_credential_is_refused_and_kept_on_the_page(world, desk):
    secret = "Use sk_live_" + "a1B2" * 6
    text = send(desk, desk.open("case-discussion", world.open().id), "/comment/", text=secret).text
    assert "holds a credential" in text and secret in text and not Comment.objects.exists()


def test_marking_as_read_leaves_a_mention_that_came_since_and_a_colleagues(world, desk):
    case, _ = world.open(), world.privacy
    comment(world.manager, case, "@reviewer @privacy first")
    shown = desk.open("case-discussion", case.id)
    comment(world.manager, case, "@reviewer second")
    send(
        desk,
        shown,
        "/read/",
        mention=[*Mention.objects.filter(person__name="privacy").values_list("pk", flat=True), "x"],
    )
    assert not Mention.objects.exclude(read_at=None).exists()
    send(desk, desk.open("case-discussion", case.id), "/read/", mention=shown.context["mentions"][0].pk)
    inbox = desk.read("inbox")
    assert "@reviewer second" in inbox and "@privacy first" not in inbox


def test_the_discussion_is_paged_in_a_constant_number_of_queries(world, desk, monkeypatch):
    monkeypatch.setattr("cases.views.discussion.PER_PAGE", 4)
    case, counts = world.open(), []
    for number in range(3):
        question = ask(world.agent, case, text=f"Open {number}?")
        answer(world.agent, ask(world.reviewer, case, text=f"Answered {number}?"))
        comment(world.manager, case, "@reviewer, look.")
        desk.read("case-discussion", case.id)
        with CaptureQueriesContext(connection) as queries:
            first = desk.read("case-discussion", case.id)
            desk.read("answer-question", question["id"])
        counts.append(len(queries))
    assert len(set(counts)) == 1
    assert "Answered 2?" in first and "Answered 0?" not in first and "Open 0?" in first
    assert "Answered 0?" in desk.read("case-discussion", case.id, page=2)


def test_questions_answers_and_mentions_give_notices_with_no_content(world, settings, mailoutbox):
    settings.EMAIL_HOST = "127.0.0.1"
    pat, _ = (
        world.add_person(name, roles=[role], email=f"{name}@example.com")
        for name, role in (("pat", "reviewer"), ("sam", "manager"))
    )
    case = world.open()
    ask(world.agent, case, text=ASIDE)
    answer(world.agent, ask(pat, case, text=ASIDE), text=ASIDE)
    comment(pat, case, f"@sam {ASIDE}")
    world.run("notices")
    assert set(Notice.objects.values_list("person__name", "kind")) == {
        ("pat", "question"),
        ("pat", "answer"),
        ("sam", "mention"),
    }
    assert len(mailoutbox) == 2 and not any(ASIDE in letter.subject + letter.body for letter in mailoutbox)
