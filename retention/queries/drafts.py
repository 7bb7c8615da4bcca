"""Drafts of the replies that a request calls for. Each is made when it is read, and Casekeep sends none."""

from datetime import datetime

from django.utils.dateformat import format as format_date
from django.utils.text import get_text_list

from core.models import Event
from core.rules.types import Reply
from retention.models import PrivacyRequest
from retention.queries import certificates, desk_settings, reports
from retention.queries.access import Reader
from retention.queries.requests import in_force
from retention.rules import replies
from retention.rules.replies import ReplyKind
from retention.rules.vocabulary import Obstacle, RequestKind, RequestStatus

_ASKED_FOR = {
    RequestKind.ACCESS: "a copy of your personal data",
    RequestKind.ERASURE: "your personal data to be erased",
    RequestKind.RECTIFICATION: "your personal data to be corrected",
    RequestKind.RESTRICTION: "the use of your personal data to be restricted",
    RequestKind.OBJECTION: "an end to a use of your personal data",
    RequestKind.PORTABILITY: "your personal data in a form that another service can read",
}
_DONE = {
    RequestKind.ACCESS: "A copy of your personal data is enclosed.",
    RequestKind.ERASURE: "We have erased your personal data.",
    RequestKind.RECTIFICATION: "We have corrected your personal data.",
    RequestKind.RESTRICTION: "We still store your personal data, but no longer use it.",
    RequestKind.OBJECTION: "We still store your personal data, but no longer use it.",
    RequestKind.PORTABILITY: "Your personal data is enclosed, in a form that another service can read.",
}
_KEPT_BECAUSE = {
    Obstacle.HOLD: "it is needed for a legal claim or obligation",
    Obstacle.UNSETTLED_EFFECT: "we have yet to confirm something that we did for you",
    Obstacle.LEGAL_DUTY: "the law requires us to keep it for a time",
    Obstacle.RESTRICTION: "its use is restricted",
}
_REASON_EVENTS = {ReplyKind.EXTENSION: "request.extended", ReplyKind.REFUSAL: "request.rejected"}
_MENTIONED = "Some records that are not filed under your details mention you, and we have not acted on those."
NO_REASON = "[The reason is no longer kept. Write it here.]"


class Draft(Reply):
    kind: ReplyKind
    text: str


def drafts(request: PrivacyRequest, reader: Reader) -> list[Draft]:
    """Those that are true of the request now, the latest step first."""
    asked, templates = reports.view(request, reader), desk_settings.templates()
    events = Event.objects.filter(stream=request.pk, type__in=_REASON_EVENTS.values())
    papers = dict(events.values_list("type", "record"))
    said = reader.read_many(papers.values())
    values = {
        "request": _ASKED_FOR[asked.kind],
        "reference": asked.reference or str(asked.id)[:8],
        "received": _day(asked.received_at),
        "due": _day(asked.due_at),
        "law": asked.regime.upper(),
        "outcome": _outcome(request, asked),
        "backups": _backups(asked),
    }
    reasons = {kind: said.text(papers.get(event), "reason") for kind, event in _REASON_EVENTS.items()}
    return [
        Draft(kind=kind, text=replies.fill(templates[kind], values | {"reason": reasons.get(kind) or NO_REASON}))
        for kind in _called_for(asked)
    ]


def _called_for(asked: reports.RequestView) -> list[ReplyKind]:
    if asked.status == RequestStatus.REJECTED:
        return [ReplyKind.REFUSAL]
    if asked.status == RequestStatus.DONE:
        return [ReplyKind.COMPLETION]
    # A hold can outlast any deadline, so the person is told what has been done meanwhile.
    only_waiting = asked.status == RequestStatus.PARTIAL and not asked.undecided
    applies = {ReplyKind.COMPLETION: only_waiting, ReplyKind.EXTENSION: asked.extended_at, ReplyKind.RECEIPT: True}
    return [kind for kind, called_for in applies.items() if called_for]


def _outcome(request: PrivacyRequest, asked: reports.RequestView) -> str:
    if asked.lifted_at:
        return f"We stopped that use of your personal data until {_day(asked.lifted_at)}."
    mentioned = certificates.mentions_left(request).exists()
    if request.purposes:
        sentences = [f"We no longer use your personal data for {get_text_list(list(request.purposes), 'or')}."]
    elif not (request.records or request.left_out):
        return _MENTIONED if mentioned else "We found no personal data under the details that you gave."
    elif request.acts_as == RequestKind.RESTRICTION and not in_force().filter(pk=request.pk).exists():
        return "We stopped using your personal data, and have since acted on your request to erase it."
    elif why := [_KEPT_BECAUSE[each.obstacle] for each in asked.kept]:
        sentences = [
            "We no longer use your personal data.",
            f"We must keep some or all of it for now, because {get_text_list(list(why), 'and')}.",
            "We will erase it as soon as that ends.",
        ]
    else:
        sentences = [_DONE[asked.kind]]
    if asked.holders:
        sentences.append("Some other systems that hold copies have yet to confirm that they have done the same.")
    return " ".join([*sentences, _MENTIONED] if mentioned else sentences)


def _backups(asked: reports.RequestView) -> str:
    if asked.kind != RequestKind.ERASURE or not asked.records:
        return ""
    gone = f"by {_day(asked.backups_gone_at)}" if asked.backups_gone_at else "in their turn"
    return f"Backups made before the erasure will be deleted {gone}. If we restore one, your data is erased again."


def _day(moment: datetime) -> str:
    return format_date(moment, "j F Y")
