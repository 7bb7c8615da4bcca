"""Endpoints for whatever watches the service. They need no token and say nothing about any case."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from casekeep.operations.monitoring import readiness


@require_safe
def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@require_safe
def ready(request: HttpRequest) -> JsonResponse:
    if fault := readiness.fault() or readiness.write_fault():
        return JsonResponse({"status": fault.name.lower(), "detail": fault}, status=503)
    return JsonResponse({"status": "ok"})
