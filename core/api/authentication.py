from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from core.actions import tokens
from core.errors import Unauthenticated
from core.models import Actor


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Actor, None]:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not secret:
            raise Unauthenticated("Send a token in the header `Authorization: Bearer TOKEN`.")
        actor = tokens.authenticate(secret.strip())
        actor.over_mcp = getattr(request, "over_mcp", False)
        return actor, None


class BearerTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
