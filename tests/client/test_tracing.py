"""Spans from the client and the server, received as a collector would get them."""

import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from casekeep.operations.monitoring import tracing as server_tracing
from casekeep_client import OutcomeUnknown, tracing
from core import journal
from core.models import Event
from tests.client.conftest import opened, raised

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def collect(settings, monkeypatch):
    """Turns tracing on at both ends. The function that it gives ends it, and returns the spans and their bytes."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        collector.received = []
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"http://127.0.0.1:{collector.server_port}/v1/traces")
        settings.TRACING = True
        server_tracing.exporting_tracer.cache_clear()
        agents = TracerProvider()
        agents.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        monkeypatch.setattr(tracing, "_tracer", agents.get_tracer("casekeep_client"))

        def finish():
            agents.shutdown()
            server_tracing.exporting_tracer().span_processor.shutdown()
            sent = [ExportTraceServiceRequest.FromString(each) for each in collector.received]
            scopes = [scope for each in sent for resource in each.resource_spans for scope in resource.scope_spans]
            return [span for scope in scopes for span in scope.spans], b"".join(collector.received)

        yield finish
        collector.shutdown()


def test_a_guarded_call_is_one_trace_with_no_content(casekeep, shop, unreviewed, collect):
    shop.fail_with(TimeoutError("No answer for secret@example.com"))
    with opened(casekeep, "secret-ticket") as case:
        raised(OutcomeUnknown, shop.guarded(case, outcome="secret-key"), "secret-order", Decimal("40.00"))
        case.complete("secret-look", "secret result")

    spans, sent = collect()
    assert b"secret" not in sent
    [guard] = [span for span in spans if span.name == "casekeep guard"]
    assert {each.key: each.value.string_value for each in guard.attributes} == {
        "casekeep.case_id": case.id,
        "error.type": "OutcomeUnknown",
    }
    [asked] = [span for span in spans if span.name == "casekeep POST /cases/{id}/dispatch"]
    [answered] = [span for span in spans if span.parent_span_id == asked.span_id]
    assert (asked.parent_span_id, answered.trace_id) == (guard.span_id, guard.trace_id)
    assert answered.name == "POST /api/v1/cases/<uuid:case_id>/dispatch"
    assert Event.objects.get(type="attempt.dispatched").trace.bytes == guard.trace_id


@pytest.mark.parametrize(
    ("traceparent", "kept"),
    [(f"00-{TRACE}-{CALLER}-01", TRACE), (f"00-{TRACE}-{CALLER}-00", None), ("pat@example.com", None)],
)
def test_a_case_links_to_a_sampled_trace_even_with_the_servers_tracing_off(world, client, settings, traceparent, kept):
    settings.TRACE_URL = "https://traces.example.com/{trace_id}"
    headers = {"Authorization": f"Bearer {world.agent.token}", "traceparent": traceparent}
    task = {"workflow": "refunds", "objective": "Refund a lamp."}
    case = client.post("/api/v1/cases", task, content_type="application/json", headers=headers).json()["id"]
    world.agent.post(f"/cases/{case}/resume")

    events = world.agent.get("/events")["results"]
    assert [(event["type"], event["trace_id"]) for event in events] == [("case.opened", kept), ("case.resumed", None)]
    assert list(journal.faults()) == []
    client.force_login(world.reviewer.actor)
    assert (f'href="https://traces.example.com/{TRACE}"' in client.get(f"/cases/{case}/").text) == bool(kept)
