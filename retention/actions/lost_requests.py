"""Standing in for a request that was opened after the backup that has been restored."""

from datetime import datetime
from uuid import UUID

from retention.actions.store import Writer
from retention.models import Folder, PrivacyRequest
from retention.queries.subjects import main_rows
from retention.rules import deadlines
from retention.rules.vocabulary import Regime

LOST = "Repeated from the erasure ledger after a restore. The ledger does not keep what was written here."


def lost_request(id: UUID, rows: list[int], *, executed_at: datetime, now: datetime) -> PrivacyRequest:
    """The caller gives it its kind, and saves it."""
    folder = Folder.objects.create(id=id, kind="request", subjects=main_rows(rows))
    return PrivacyRequest(
        id=folder.pk,
        folder=folder,
        record=Writer(folder, None, now).keep_paper("request", {"subject": "", "note": LOST}),
        subjects=rows,
        regime=Regime.GDPR,
        opened_at=executed_at,
        received_at=executed_at,
        verified_at=executed_at,
        due_at=deadlines.due_at(Regime.GDPR, received_at=executed_at),
    )
