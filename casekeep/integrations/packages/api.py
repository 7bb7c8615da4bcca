from uuid import UUID

from django.http import StreamingHttpResponse

from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.data_file import as_json
from casekeep.integrations.packages.shapes import Package
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY
from retention.queries.requests import load

routes = Routes("Privacy requests")


@routes.get("privacy-requests/<uuid:request_id>/package", PRIVACY, streams=Package)
def read_package(by: Actor, request_id: UUID) -> StreamingHttpResponse:
    """Download an access or portability request's package.

    Executing the request releases it, for 30 days. It holds what was within the request then, less what has been
    left out, blacked out or destroyed.
    """
    return StreamingHttpResponse(as_json(Contents(load(request_id, by), by)), content_type="application/json")
