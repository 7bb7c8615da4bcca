from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from casekeep.casefile.exporting import export_case
from casekeep.casefile.format import CaseFile, json_schema
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import READERS

routes = Routes("Case files", scoped=True)


@routes.get("cases/<uuid:case_id>/export", READERS, streams=CaseFile)
def export(case_id: UUID, by: Actor) -> HttpResponse:
    """The portable case file. Content that you may not read is left as tombstones."""
    disposition = f'attachment; filename="case-{case_id}.json"'
    pieces = export_case(case_id=case_id, by=by)
    return HttpResponse(pieces, content_type="application/json", headers={"Content-Disposition": disposition})


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(json_schema(), content_type="application/schema+json")
