"""Which connector reads which source."""

from django.db.models import QuerySet

from cases.models import Case
from cases.queries.sources import sources_of
from reconciliation.models import Connection


def source_readers() -> QuerySet[Connection]:
    return Connection.objects.exclude(source_prefix="")


def readable_sources(case: Case) -> dict[str, Connection]:
    """The case's URIs that a connector can read, each with the one whose prefix matches most of it."""
    readers = sorted(source_readers(), key=lambda each: -len(each.source_prefix))
    uris = sorted(sources_of(case).uris)
    found = {uri: next((each for each in readers if uri.startswith(each.source_prefix)), None) for uri in uris}
    return {uri: connection for uri, connection in found.items() if connection}
