"""Correcting, superseding, promoting and redacting a record, from the dashboard."""

from uuid import UUID

from django.http import HttpResponse

from core.pages import PageRequest, page
from retention.actions.versions import EDITORS
from retention.forms.changes import Change
from retention.record_pages import DASHBOARD, change_page


@page(*EDITORS)
def change_record(request: PageRequest, record_id: UUID, change: type[Change]) -> HttpResponse:
    return change_page(request, record_id, change, DASHBOARD)
