"""Comments between people, and the mentions in them. No agent is ever served one."""

from uuid import UUID

from cases.actions.locking import lock_case
from cases.models import Comment, Mention
from cases.queries import cases
from cases.queries.comments import COMMENTERS, colleagues_on
from cases.rules.mentions import mentioned_in
from core import journal
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from retention.actions.store import Lineage
from retention.queries.access import require_person

MAX_MENTIONS = 20


@action
def add_comment(*, case_id: UUID, text: str, by: Actor) -> Comment:
    """Comment on a case, open or not. Each colleague named after an @ is told, if they may read the case."""
    by.require(*COMMENTERS)
    require_person(by)
    with lock_case(case_id, by) as locked:
        case, now = locked.case, locked.now
        colleagues = {each.name: each for each in colleagues_on(case, by)} if "@" in text else {}
        names = mentioned_in(text, colleagues)
        if len(names) > MAX_MENTIONS:
            raise Invalid({"text": f"A comment mentions at most {MAX_MENTIONS} people. Name fewer."})
        record = locked.store.write("comment", {"text": text}, lineage=Lineage(people_only=True))
        comment = Comment.objects.create(case=case, record=record, by=by, at=now)
        Mention.objects.bulk_create(
            Mention(case=case, comment=comment, person=colleagues[name], at=now) for name in names
        )
        # Not `locked.note`: talking about a case is not working on it, so it can still escalate as idle.
        journal.append(case.pk, "comment.added", by=by, at=now, about=comment.pk, record=record)
        return comment


@action
def mark_mentions_read(*, case_id: UUID, mention_ids: list[UUID], by: Actor) -> None:
    """Take these of a person's own mentions out of their inbox."""
    mentions = cases.load(case_id, by).mentions.filter(pk__in=mention_ids, person=by, read_at=None)
    mentions.update(read_at=clock.now())
