from io import BytesIO
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from casekeep.integrations.casefile import moves
from casekeep.integrations.casefile.document import MAX_BYTES
from casekeep.integrations.casefile.exporting import export_case
from casekeep.integrations.casefile.format import CaseFile, json_schema
from cases.api.cases import show_case
from cases.models import Case
from core.api.routes import Routes
from core.errors import TooLarge
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS
from core.rules.types import Reason

routes = Routes("Case files", scoped=True)


@routes.get("cases/<uuid:case_id>/export", READERS, streams=CaseFile)
def export(case_id: UUID, by: Actor) -> HttpResponse:
    """The portable case file. Content that you may not read is left as tombstones."""
    disposition = f'attachment; filename="case-{case_id}.json"'
    file = BytesIO()
    for piece in export_case(case_id=case_id, by=by):
        file.write(piece.encode())
        if file.tell() > MAX_BYTES:
            raise TooLarge(f"This case's file is over {MAX_BYTES >> 20} MiB. Export it with `casekeep export_case`.")
    return HttpResponse(file.getvalue(), content_type="application/json", headers={"Content-Disposition": disposition})


@routes.post("cases/<uuid:case_id>/confirm-move", REVIEWERS, show=show_case)
def confirm_move(by: Actor, case_id: UUID, body: Reason) -> Case:
    """Confirm that the installation it came from has stopped.

    A case that came from a case file sends nothing until then.
    """
    return moves.confirm_move(case_id=case_id, reason=body.reason, by=by)


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(json_schema(), content_type="application/schema+json")
