"""The one route that takes no token: a callback's signature stands in for it."""

from django.http import HttpResponse, JsonResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request

from core.api.endpoint import read_limited
from core.api.problems import MEDIA_TYPE, ProblemDetails
from core.api.routes import EndpointView
from core.rules.types import Reply, checked_key
from reconciliation.actions import callbacks
from reconciliation.connectors.callback_messages import StandardCallback

_HEADERS = {
    "webhook-id": "Standard Webhooks: the same for every delivery of one message.",
    "webhook-timestamp": "Standard Webhooks: when this delivery was signed, in Unix seconds.",
    "webhook-signature": "Standard Webhooks: one or more `v1` signatures.",
    "Stripe-Signature": "Stripe's signature, in place of the other three.",
}
_PROBLEM = OpenApiResponse(ProblemDetails, "A problem, with a stable code.")


class CallbackReply(Reply):
    result: callbacks.CallbackResult


class CallbackView(EndpointView):
    authentication_classes = []

    @extend_schema(
        operation_id="receive_callback",
        summary="Tell Casekeep what became of an effect",
        description="For the destination to call. It needs no token, but a signature by one of the destination's "
        "callback secrets. Under the `stripe` scheme the body is a Stripe event. It is safe to repeat.",
        tags=["Destinations"],
        auth=[],
        parameters=[OpenApiParameter(name, str, "header", description=text) for name, text in _HEADERS.items()],
        request={"application/json": StandardCallback},
        responses={200: CallbackReply, ("4XX", MEDIA_TYPE): _PROBLEM, ("503", MEDIA_TYPE): _PROBLEM},
    )
    def post(self, request: Request, name: str) -> HttpResponse:
        body = read_limited(request._request)
        result = callbacks.receive(destination=checked_key(name), body=body, headers=request.headers)
        return JsonResponse(CallbackReply(result=result).model_dump())
