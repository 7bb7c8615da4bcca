import pytest

from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell
from reconciliation.rules.links import next_links
from reconciliation.rules.paging import STYLES
from tests.reconciliation.payments import RECORD, Payments
from tests.reconciliation.test_http_connector import MINE, ORDER, fault_of, look
from tests.support.paged_lists import DIALECTS

OTHERS = [{"id": number, "idempotency_key": f"other-{number}"} for number in range(1, 6)]
SILENT = ("pages from 1", "pages from 0", "offsets", "jira with a total")


def listing(dialect, records, size=2):
    return lambda heard: (200, *DIALECTS[dialect].page(records, heard.query, size))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_declared_paging_is_followed_to_its_end(stub, dialect):
    server, search = stub(), DIALECTS[dialect].search
    for place in (0, 2, 5):
        server.answer = listing(dialect, [*OTHERS[:place], MINE | {"id": 9}, *OTHERS[place:]])
        assert look(server, search=search).sighting == "found"
    for others in ([], OTHERS[:2], OTHERS):
        server.answer = listing(dialect, others)
        assert look(server, search=search).sighting == "absent"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_list_that_loses_an_item_while_it_is_read_hides_no_record(stub, dialect):
    records = [*OTHERS[:2], MINE | {"id": 9}, *OTHERS[2:]]
    server = stub(lambda heard: listing(dialect, records[len(server.heard) > 1 :])(heard))
    assert look(server, search=DIALECTS[dialect].search).sighting == "found"


def test_every_kind_of_paging_is_tried():
    assert {dialect.search["paging"] for dialect in DIALECTS.values()} == STYLES.keys() - {"none"}


@pytest.mark.parametrize("dialect", [name for name in DIALECTS if name not in SILENT])
def test_the_wrong_kind_of_paging_never_says_absent_of_a_list_that_shows_more(stub, dialect):
    server = stub(listing(dialect, [*OTHERS, MINE | {"id": 9}]))
    for paging in STYLES:
        search = {"paging": paging, "items": DIALECTS[dialect].search.get("items", "results")}
        try:
            assert look(server, search=search).sighting == "found", paging
        except CannotTell as doubt:
            assert doubt.fault in ("paging_mismatch", "dropped"), paging


@pytest.mark.parametrize(
    "header",
    [
        "<b>; rel=next",
        "<b>;rel='next'",
        '<b>; REL="NEXT"',
        '<b>; rel="prefetch next"',
        '<b> ; rel = "next" ; title="x"',
        '<b>; title="a;b=c, <d>"; rel="next"',
        '<a,1;2>; rel="prev",, <b>; crossorigin; rel=next,',
        "<b>; title*=UTF-8'de'n%c3%a4chstes; rel=next",
        '<a>; title="say \\"rel=next\\""; rel=prev, <b>; rel="http://www.iana.org/assignments/relation/next"',
    ],
)
def test_a_link_header_is_read_in_every_form(header):
    assert next_links(header) == {"b"}


@pytest.mark.parametrize("header", ["?at=2; rel=next", '<?at=2>; rel="next', "<?at=2>; rel=next, <?at=3>; rel=next"])
def test_a_link_header_that_cannot_be_read_is_not_the_end(stub, header):
    assert fault_of(stub((200, [], {"Link": header})), search={"paging": "link_header"}) == "paging_mismatch"


def test_a_search_by_post_takes_its_cursor_in_the_body(stub):
    server = stub(lambda heard: (200, *DIALECTS["square"].page([*OTHERS, MINE], heard.body, 2)))
    search = DIALECTS["square"].search | {"paging_in_body": True}
    readback = {"url": server.url, "method": "POST", "body": {"order": "{subject}"}, "search": search}
    assert registry.build({"type": "http", "readback": readback}).read_back(ORDER).sighting == "found"
    assert server.heard[-1].body == {"order": "order-1", "cursor": "itr3"}


@pytest.mark.parametrize("more", [{"error": "Timed out."}, {"incomplete_results": True}, {"status": "ERROR"}])
def test_an_empty_list_beside_an_error_is_not_absence(stub, more):
    assert fault_of(stub((200, {"results": [], **more})), search={"paging": "none"}) == "error_answer"


@pytest.mark.parametrize(
    "beside", [{"id": "order-1", "status": "cancelled"}, {"has_more": False, "cursor": "b"}, {"created_after": "May"}]
)
def test_a_whole_list_can_have_other_fields_beside_it(stub, beside):
    assert look(stub((200, {"results": OTHERS, **beside})), search={"paging": "none"}).sighting == "absent"


def test_a_search_shows_absence_only_once_its_paging_is_declared(world, stub):
    payments, records = Payments(world, stub), list(OTHERS)
    payments.on_look = listing("pages from 0", records)
    payments.connect(readback={"search": {}})
    assert payments.health["fault"] == "paging_undeclared"
    first, paid, lost = (world.open().sent("no_response", subject=f"order-{number}") for number in range(3))
    records.insert(0, RECORD | {"subject": "order-0", "idempotency_key": first["idempotency_key"]})
    records.append(RECORD | {"idempotency_key": paid["idempotency_key"]})

    def statuses(**duration):
        return [payments.after(attempt, **duration)["status"] for attempt in (first, paid, lost)]

    assert statuses(hours=1) == ["succeeded", "unknown", "unknown"]
    assert "readback.search.paging" in world.admin.post("/destinations/payments/test")["health"]["explanation"]
    payments.connect(readback={"search": {"paging": "page_number"}})
    assert statuses() == ["succeeded", "succeeded", "failed"]
    assert payments.health["fault"] is None


def test_a_declined_record_allows_no_retry_while_a_later_page_is_unread(world, stub):
    payments = Payments(world, stub).connect(readback={"search": {}, "status": {}})
    attempt = world.open().sent("no_response")
    mine = RECORD | {"idempotency_key": attempt["idempotency_key"]}
    payments.on_look = listing("pages from 1", [mine | {"status": "failed"}, mine | {"status": "succeeded"}], size=1)
    assert payments.after(attempt, hours=1)["status"] == "unknown"
