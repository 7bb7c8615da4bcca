"""Which identifiers a privacy request is for."""

from uuid import UUID

from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY
from retention.actions.identifiers import set_identifiers
from retention.api.requests import ONE, show_request
from retention.models import PrivacyRequest
from retention.rules.inputs import Person

routes = Routes("Privacy requests")


@routes.put(f"{ONE}/subjects", PRIVACY, show=show_request)
def set_request_subjects(by: Actor, request_id: UUID, body: Person) -> PrivacyRequest:
    """Replace an open request's identifiers.

    If its first one goes, the requester's identity must be verified again.
    """
    return set_identifiers(request_id=request_id, identifiers=[body.subject, *body.subjects], by=by)
