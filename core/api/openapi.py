"""Describes endpoints to drf-spectacular, from the same types that check their requests."""

import inspect
from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema

from core.api.endpoint import Endpoint
from core.api.problems import MEDIA_TYPE, ProblemDetails

_IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "minLength": 1, "maxLength": 255},
    OpenApiParameter.HEADER,
    description="Makes the request safe to repeat for 24 hours.",
)


def describe(endpoint: Endpoint) -> Callable[[Any], Any]:
    summary, _, more = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    responses: dict[Any, Any] = dict.fromkeys(sorted({200, endpoint.status}), endpoint.reply)
    for statuses in ("4XX", "503"):
        responses[statuses, MEDIA_TYPE] = OpenApiResponse(ProblemDetails, "A problem, with a stable code.")
    return extend_schema(
        operation_id=endpoint.handler.__name__,
        summary=summary.rstrip("."),
        description=f"{more}\n\nRoles: {', '.join(endpoint.roles)}.".strip(),
        tags=[endpoint.tag],
        request={"application/json": endpoint.needs["body"]} if "body" in endpoint.needs else None,
        responses=responses,
        parameters=[_IDEMPOTENCY_KEY] if endpoint.method == "POST" else _query_parameters(endpoint),
    )


def _query_parameters(endpoint: Endpoint) -> list[OpenApiParameter]:
    if "query" not in endpoint.needs:
        return []
    schema = endpoint.needs["query"].model_json_schema()
    parameters = []
    for name, field in schema["properties"].items():
        # A query string has no null, and a parameter's schema stands alone.
        kind = field.get("anyOf", [field])[0]
        kind = schema["$defs"][kind["$ref"].rpartition("/")[2]] if "$ref" in kind else kind
        required = name in schema.get("required", ())
        parameters.append(OpenApiParameter(name, kind, required=required, description=field.get("description", "")))
    return parameters
