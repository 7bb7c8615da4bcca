from uuid import UUID

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.data_file import as_json
from casekeep.integrations.packages.page import as_html
from core.web.pages import PageRequest
from retention.queries.requests import load
from retention.views.desk import desk_page


@desk_page
def download(request: PageRequest, request_id: UUID, suffix: str) -> StreamingHttpResponse:
    contents = Contents(load(request_id, request.user), request.user)
    write, media_type = (as_html, "text/html") if suffix == "html" else (as_json, "application/json")
    name = f"personal-data-{str(request_id)[:8]}.{suffix}"
    return StreamingHttpResponse(
        write(contents),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
