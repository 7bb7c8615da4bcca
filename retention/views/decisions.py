"""Deciding whether similar and suggested identifiers are the requester's, and which shared records an erasure keeps."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.db import clock
from core.errors import NotFound
from core.rules.types import validate
from core.web.binding import digest, shows
from core.web.pages import PageRequest, posted
from retention.actions import choices
from retention.models import Record
from retention.queries import previews, reports
from retention.queries.access import Reader, Reading
from retention.queries.plans import Plan
from retention.queries.requests import load
from retention.queries.subjects import parse
from retention.queries.suggestions import Suggestion
from retention.rules.snippets import snippet
from retention.rules.vocabulary import RequestKind
from retention.views.desk import Excerpt, desk_form, excerpts, lock_request, paged

SAMPLES = 3
SAME_OR_OTHER = [
    ("same_person", "The same person: the request covers these too"),
    ("other_people", "Someone else: leave these"),
]
THEIRS_OR_NOT = [("same_person", "Theirs: the request covers it too"), ("other_people", "Someone else's: leave it")]
KEEP_OR_ERASE = [("keep", "Keep it: it is the other person's"), ("erase", "Erase it")]


class DecisionForm(forms.Form):
    """A field for each subject and each record, named by its identifier. Its value is a list of `Decisions`."""

    def __init__(self, request: PageRequest, plan: Plan, records: list[UUID], suggested: list[Suggestion]) -> None:
        super().__init__(posted(request))
        self.plan = plan
        for each in plan.similar:
            saved = None if each.same_person is None else "same_person" if each.same_person else "other_people"
            self._ask(each.id, "Whose are these records?", SAME_OR_OTHER, saved)
        for suggestion in suggested:
            self._ask(suggestion.id, "Whose is it?", THEIRS_OR_NOT, None)
        saved_choices = dict.fromkeys(plan.request.keep, "keep") | dict.fromkeys(plan.request.erase, "erase")
        for id in records:
            self._ask(id, "What should happen to it?", KEEP_OR_ERASE, saved_choices.get(id))

    def clean(self) -> None:
        if not any(self.cleaned_data.values()):
            raise forms.ValidationError("Nothing is chosen. Make at least one decision.")

    def decisions(self) -> choices.Decisions:
        lists = {
            name: [id for id, chosen in self.cleaned_data.items() if chosen == name]
            for name, _ in SAME_OR_OTHER + KEEP_OR_ERASE
        }
        return validate(choices.Decisions, lists | {"preview": self.plan.digest})

    def _ask(self, id: UUID, label: str, options: list[tuple[str, str]], saved: str | None) -> None:
        field = forms.ChoiceField(label=label, choices=options, initial=saved, required=False, widget=forms.RadioSelect)
        self.fields[str(id)] = field


@desk_form(lock=lock_request)
def decide(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    if row.finished_at:
        messages.info(request, "This request is finished, so nothing is left to decide.")
        return redirect("privacy-request", row.pk)
    plan = Plan(row, reader.now)
    if "similar" in request.GET:
        return _similar_records(request, plan, reader)
    order = (Case(When(pk__any=plan.undecided_records, then=0), default=1), "created_at", "pk")
    listed = paged(request, plan.keepable.order_by(*order).values_list("pk", flat=True))
    suggested = [each.shown for each in plan.suggested(reader)]
    form = DecisionForm(request, plan, list(listed), suggested)
    shown = shows(request, {"Status": row.status, "The records in question": digest(plan.digest)})
    if shown.submit(form, lambda: choices.decide(request_id=row.pk, decisions=form.decisions(), by=request.user)):
        messages.success(request, "Your decisions are saved.")
        return redirect("privacy-request", row.pk)
    records = excerpts(Record.objects.filter(pk__in=list(listed)).order_by(*order), reader)
    examples = reader.read_many(each.example for each in suggested)
    context = {
        "suggested": [(each, _example(each, examples[each.example]), form[str(each.id)]) for each in suggested],
        "cases": [each.record.folder_id for each in (*examples.values(), *(each.reading for each in records))],
        "title": "Decide whose records these are",
        "asked": reports.summarise([row], reader)[0],
        "form": form,
        "similar": [
            (
                previews.describe(each, reader),
                excerpts(each.records.order_by("-created_at")[:SAMPLES], reader),
                form[str(each.id)],
            )
            for each in plan.similar
        ],
        "records": [(each, form[str(each.reading.record.pk)]) for each in records],
        "undecided": plan.undecided_records,
        "page": listed,
        "destructive": row.kind == RequestKind.ERASURE and row.executed_at is not None,
    }
    return render(request, "retention/desk/decide.html", context)


def _example(suggestion: Suggestion, reading: Reading) -> Excerpt:
    return Excerpt(reading, snippet(reading.content, around=parse(suggestion.subject or "").value))


def _similar_records(request: PageRequest, plan: Plan, reader: Reader) -> HttpResponse:
    similar = next((each for each in plan.similar if str(each.id) == request.GET["similar"]), None)
    if similar is None:
        raise NotFound("This request is not waiting for a decision on that subject.")
    listed = paged(request, similar.records.order_by("created_at", "pk").values_list("pk", flat=True))
    context = {
        "title": "Records with a similar identifier",
        "asked": reports.summarise([plan.request], reader)[0],
        "page": listed,
        "excerpts": excerpts(Record.objects.filter(pk__in=list(listed)).order_by("created_at", "pk"), reader),
    }
    return render(request, "retention/desk/records.html", context)
