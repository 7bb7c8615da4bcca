"""The page that approves or declines many proposals at once."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.forms import BulkForm, FilterForm
from casekeep.dashboard.inbox.front import Front
from casekeep.dashboard.inbox.queue import Entry, Queue
from casekeep.dashboard.inbox.rows import load_rows
from cases.actions import bulk_decisions, todos
from cases.models import Proposal, Todo
from cases.rules.blockers import Code
from cases.rules.inputs import MAX_DECISIONS, BulkDecision
from core.db import clock
from core.errors import Invalid
from core.rules.roles import Role
from core.rules.types import validate
from core.web.binding import digest, form_page, shows
from core.web.display import quantities
from core.web.pages import PageRequest, posted
from retention.queries.access import Reader, folders_open_to

SHOWN = "Proposals"
CHANGED = "It changed, or was decided, after you opened the page."
NOT_YOURS = "It no longer waits for a decision that you can make."
ALONE = "It repeats an earlier effect, or a refusal blocks it. Decide it by itself."


@dataclass(frozen=True)
class Batch:
    entries: list[Entry]
    # Why each of the other proposals is not in it.
    left_out: dict[UUID, str]
    # More match the filters than can be decided at once.
    cut: bool = False

    @property
    def state(self) -> dict[str, object]:
        return {SHOWN: {str(each.id): digest(each.state) for each in self.entries}}


@form_page(Role.REVIEWER, lock=None, atomic=False)
def decide_many(request: PageRequest) -> HttpResponse:
    """The form is bound to each proposal separately, so that one that changed is left out and the rest go ahead."""
    todos.catch_up_fully(seconds=1)
    reader, form = Reader(request.user, clock.now()), BulkForm(posted(request))
    seen = shows(request).earlier.get(SHOWN)
    batch = _asked_for(request, reader) if seen is None else _still_as_seen(seen, reader)
    shown = shows(request, batch.state if seen is None else {SHOWN: seen})
    if done := shown.submit(form, lambda: _decide(batch, form.cleaned_data, reader)):
        _report(request, batch, done.value, form.cleaned_data["decision"], reader)
        return redirect("inbox-back")
    context = {
        "title": f"Decide {len(batch.entries)} proposal{pluralize(len(batch.entries))}",
        "form": form,
        "batch": batch,
        "sums": _sums(batch.entries),
        "by_action": sorted(Counter(each.action for each in batch.entries).items()),
        "rows": load_rows(reader, [(each.section, each.pk) for each in batch.entries]),
        "left_out": _named(batch.left_out, reader),
        "limit": MAX_DECISIONS,
    }
    return render(request, "inbox/bulk.html", context)


def _asked_for(request: PageRequest, reader: Reader) -> Batch:
    """The proposals that were ticked or, if the request comes from no list, all that match its filters."""
    ids = _ids(request.GET.getlist("item")) if "ticked" in request.GET else _matching(FilterForm(request.GET), reader)
    wanted = ids[:MAX_DECISIONS]
    entries = _waiting(wanted, reader)
    special = Todo.objects.filter(pk__any=[each.pk for each in entries], code__in=[Code.EFFECT_DONE, Code.REFUSED])
    left_out = dict.fromkeys(set(wanted) - {each.id for each in entries}, NOT_YOURS)
    left_out |= dict.fromkeys(special.values_list("revision__proposal", flat=True), ALONE)
    return Batch([each for each in entries if each.id not in left_out], left_out, cut=wanted != ids)


def _matching(filters: FilterForm, reader: Reader) -> list[UUID]:
    if not filters.is_valid():
        raise Invalid({name: str(errors[0]) for name, errors in filters.errors.items()})
    queue = Queue(reader, filters.filters(section="approvals"))
    if not queue.filters.are_plain:
        return [each.id for each in queue.entries(limit=MAX_DECISIONS + 1)]
    first = Front(reader).first(MAX_DECISIONS + 1, queue.filters.kind)
    return [each.id for pks in first.values() for each in queue.with_keys(pks)]


def _ids(given: list[str]) -> list[UUID]:
    if len(given) > MAX_DECISIONS:
        raise Invalid({"item": f"Choose at most {MAX_DECISIONS} proposals."})
    try:
        return [UUID(each) for each in given]
    except ValueError:
        raise Invalid({"item": "This address is damaged. Tick the proposals in the inbox again."}) from None


def _waiting(ids: list[UUID], reader: Reader) -> list[Entry]:
    queue = Queue(reader, Filters(kind="approval", order="amount"), snoozed=None, to_serve=True)
    return queue.with_ids(ids)


def _still_as_seen(seen: dict[str, str], reader: Reader) -> Batch:
    ids = [UUID(each) for each in seen]
    entries = [each for each in _waiting(ids, reader) if seen[str(each.id)] == digest(each.state)]
    return Batch(entries, dict.fromkeys(set(ids) - {each.id for each in entries}, CHANGED))


def _decide(batch: Batch, answer: dict[str, Any], reader: Reader) -> dict[UUID, str]:
    """Returns why each proposal that was not decided was left out."""
    if not batch.entries:
        return batch.left_out
    items = [{"id": str(each.id), "revision": each.revision} for each in batch.entries]
    asked = validate(BulkDecision, {"decision": answer["decision"], "reason": answer["reason"] or None, "items": items})
    results = bulk_decisions.decide_many(asked=asked, by=reader.by)
    todos.refresh(list({each.case for each in batch.entries}))
    return batch.left_out | {each.id: each.detail or CHANGED for each in results if not each.done}


def _report(request: PageRequest, batch: Batch, left_out: dict[UUID, str], decision: str, reader: Reader) -> None:
    if decided := [each for each in batch.entries if each.id not in left_out]:
        sums = ", ".join(quantities.money(amount, currency) for currency, _, amount, _ in _sums(decided))
        done = f"{decision.capitalize()}d {len(decided)} proposal{pluralize(len(decided))}"
        messages.success(request, f"{done}: {sums}." if sums else f"{done}.")
    by_reason = defaultdict(list)
    for proposal, why in _named(left_out, reader):
        by_reason[why].append(str(proposal.case))
    for why, cases in by_reason.items():
        messages.warning(request, f"Left out: {', '.join(cases)}. {why}")


def _sums(entries: list[Entry]) -> list[tuple[str, int, Decimal, Decimal]]:
    """For each currency: how many, their total and the largest."""
    amounts = defaultdict(list)
    for each in entries:
        if each.amount is not None:
            amounts[each.currency or ""].append(each.amount)
    return [(currency, len(each), sum(each, Decimal()), max(each)) for currency, each in sorted(amounts.items())]


def _named(left_out: dict[UUID, str], reader: Reader) -> list[tuple[Proposal, str]]:
    visible = Proposal.objects.filter(folders_open_to(reader.by, "case__folder"), pk__any=list(left_out))
    return [(each, left_out[each.pk]) for each in visible.select_related("case").order_by("case__number")]
