"""A request's plan, as staff are shown it."""

from uuid import UUID

from django.db.models import Case, Count, Min, QuerySet, When
from django.utils.text import get_text_list

from core.rules.types import Reply
from retention.models import Record, Subject
from retention.queries import memories, mentions, requests
from retention.queries.access import Reader
from retention.queries.objections import holders_not_told
from retention.queries.plans import Plan, Similar
from retention.queries.requests import KeptView
from retention.queries.subjects import hashes_of, held_subjects, parse
from retention.queries.suggestions import Suggestion
from retention.rules.identifiers import OTHER, PHONE, Identifier
from retention.rules.vocabulary import RequestKind, RequestStatus

LISTED = 200


class Match(Reply):
    id: UUID
    case: UUID
    kind: str
    certain: bool
    """Whether it holds one of their identifiers, and not only the words of one."""


class SimilarView(Reply):
    id: UUID
    subject: str | None
    """Null if no case spells it out."""
    records: int
    cases: list[UUID]
    """Up to 200 of the cases that hold them."""
    same_person: bool | None
    """Null until you decide."""


class OtherRequest(Reply):
    id: UUID
    status: RequestStatus


class Caution(Reply):
    code: str
    message: str


class Preview(Reply):
    digest: str
    """Send it as `preview` when you execute, and the request does exactly this or nothing."""
    matched: bool
    """Whether any record is about the subject."""
    warnings: list[Caution]
    records: int
    by_kind: dict[str, int]
    cases: list[UUID]
    """Up to 200 of the cases that hold them."""
    case_count: int
    to_erase: int
    kept: list[KeptView]
    """What an erasure would have to leave for now."""
    holds: list[UUID]
    shared: list[UUID]
    """Up to 200 of the records that are also about someone else."""
    shared_count: int
    left_out: int
    """How many stay out of a package, or out of an erasure as another person's."""
    unchecked: list[UUID]
    """Up to 200 of the records that have come within the request since it was last checked."""
    similar: list[SimilarView]
    """Subjects who may be the same person. They are not touched, and the request is not done, until you decide."""
    suggestions: list[Suggestion]
    """Up to 20 identifiers that occur with theirs. The request covers none until you decide that it is theirs."""
    undecided_records: list[UUID]
    """Up to 200 records, in cases that they share, that name only someone else. The request waits for these too."""
    access_requests: list[OtherRequest]
    """Their access requests that this erasure would leave with nothing to give."""
    matches: list[Match]
    """Up to 200 records that mention the subject though nobody tagged them. Name any in `also` when you execute."""
    mentions: int
    """How many records surely mention them, and would be left. The certificate says so."""
    unscanned: int
    """How many records discovery has yet to scan. Only the word search has looked at those."""
    memory_read_in: list[UUID]
    """Up to 200 cases of other people, whose LangGraph threads read a long-term memory about the subject."""


def preview(plan: Plan, reader: Reader, *, text: str | None = None) -> Preview:
    records, erasing = plan.records, plan.request.acts_as == RequestKind.ERASURE
    by_kind = dict(records.order_by("kind").values_list("kind").annotate(Count("pk")))
    total, cases, shared = sum(by_kind.values()), _cases(records), plan.shared(plan.candidates)
    certain = set(plan.untagged.certain)
    memory_read_in = memories.other_threads_that_read(plan.subjects, limit=LISTED)
    return Preview(
        digest=plan.digest,
        matched=plan.candidates.exists(),
        warnings=_warnings(plan, memory_read=bool(memory_read_in)),
        records=total,
        by_kind=by_kind,
        cases=[case for case, _ in cases[:LISTED]],
        case_count=cases.count(),
        to_erase=total - sum(each.records for each in plan.kept) if erasing else 0,
        kept=plan.kept,
        holds=requests.holds_on(records, *([plan.papers] if erasing else [])),
        shared=_listed(shared),
        shared_count=shared.count(),
        left_out=plan.candidates.count() - total,
        unchecked=_listed(plan.unchecked),
        similar=[describe(each, reader) for each in plan.similar],
        suggestions=[each.shown for each in plan.suggested(reader)],
        undecided_records=plan.undecided_records[:LISTED],
        access_requests=[OtherRequest(id=each.pk, status=each.status) for each in plan.access_requests],
        matches=[
            Match(id=id, case=case, kind=kind, certain=id in certain)
            for id, case, kind in matches(plan, text).values_list("pk", "folder", "kind")[:LISTED]
        ],
        mentions=len(certain),
        unscanned=plan.untagged.unscanned,
        memory_read_in=memory_read_in,
    )


def matches(plan: Plan, text: str | None = None) -> QuerySet[Record]:
    """Untagged records with the words of `text`, or else with an identifier of theirs. The certain ones are first."""
    found = mentions.with_words([text], beyond=plan.taken) if text else plan.untagged.possible
    return found.order_by(Case(When(pk__any=plan.untagged.certain, then=0), default=1), "-created_at", "pk")


def describe(similar: Similar, reader: Reader) -> SimilarView:
    row, tasks = similar.subject, reader.read_all(similar.records.filter(kind=requests.TASK)[:5])
    listed = (name for id in tasks for name in tasks.texts(id, "subjects"))
    return SimilarView(
        id=similar.id,
        subject=next((name for name in listed if not {row.key, row.alias}.isdisjoint(hashes_of(name).exact)), None),
        records=similar.records.count(),
        cases=[case for case, _ in _cases(similar.records)[:LISTED]],
        same_person=similar.same_person,
    )


def _warnings(plan: Plan, *, memory_read: bool) -> list[Caution]:
    request, said = plan.request, {}
    if not request.executed_at and not plan.candidates.exists():
        said["no_match"] = (
            "No record matches this subject, so this request would find nothing. Check how your agents spell it, "
            "and look through the mentions that nobody tagged."
        )
    identifiers = [parse(each) for each in plan.identifiers]
    if not identifiers and not request.executed_at:
        said["identifiers_gone"] = (
            "An erasure has destroyed this request's copy of their identifiers. It still covers what is tagged with "
            "them, but cannot look for untagged mentions until you enter them again."
        )
    if any(each.kind == PHONE and not each.value.startswith("+") for each in identifiers):
        said["no_country"] = (
            "The country of this phone number is not known, so it matches only the same digits. Open the request "
            "with its country code, or ask an administrator to set CASEKEEP_PHONE_REGION."
        )
    if not request.executed_at and any(
        each.kind == OTHER and _has_unknown_spelling(plan, each) for each in identifiers
    ):
        said["spelling_unknown"] = (
            "An earlier release tagged some of these records, and did not keep the letter case of the identifier. "
            "If another person's differs from this one only in that, read the records first."
        )
    if plan.undecided_subjects:
        said["similar_subjects"] = (
            "Some records are tagged with a similar identifier, which may be another person's. They are left "
            "untouched, and the request is not done, until you decide whose they are."
        )
    if plan.undecided_records:
        said["others_records"] = (
            "Some records in a case that they share are tagged only with another identifier. They are left untouched, "
            "and the request is not done, until you decide whose they are."
        )
    if request.acts_as == RequestKind.ERASURE and _is_partly_held(plan):
        said["partly_held"] = (
            "A hold names some of their identifiers, but not all. Records that have only the others would be "
            "destroyed. If the hold is meant for all that is kept about this person, place one on those first."
        )
    if memory_read:
        said["memory_read"] = (
            "An agent read its memory of this person during conversations that are not tagged with them. Those may "
            "repeat it, and this request does not cover them. Look through them."
        )
    if request.purposes and (holders := holders_not_told(request, plan.records)):
        said["holders_not_told"] = (
            f"Copies of records that other work still needs are held by {get_text_list(list(holders), 'and')}. No "
            "notice is sent for those. If they are used there for a purpose that is objected to, stop that yourself."
        )
    if any(not each.executed_at for each in plan.access_requests):
        said["access_request_open"] = (
            "They have an open access request, and this erasure would leave nothing to answer it with. Answer that "
            "first, or choose to erase first."
        )
    if any(each.executed_at for each in plan.access_requests):
        said["package_released"] = (
            "This erasure empties the package that was released for their access request. Download and send it "
            "first, if you have not."
        )
    return [Caution(code=code, message=message) for code, message in said.items()]


def _is_partly_held(plan: Plan) -> bool:
    held = sorted(set(held_subjects()).intersection(plan.subjects))
    return bool(held) and plan.records.filter(subjects__overlap=plan.subjects).exclude(subjects__overlap=held).exists()


def _has_unknown_spelling(plan: Plan, identifier: Identifier) -> bool:
    older = Subject.objects.filter(pk__in=plan.subjects, alias="", key__in=hashes_of(identifier.spelling).folded)
    has_letters = identifier.value.lower() != identifier.value.upper()
    return has_letters and requests.about(list(older.values_list("pk", flat=True))).exists()


def _cases(records: QuerySet[Record]) -> QuerySet[Record, tuple[UUID, object]]:
    in_cases = records.filter(folder__kind="case")
    return in_cases.values_list("folder").annotate(first=Min("created_at")).order_by("first")


def _listed(records: QuerySet[Record]) -> list[UUID]:
    return list(records.order_by("created_at", "pk").values_list("pk", flat=True)[:LISTED])
