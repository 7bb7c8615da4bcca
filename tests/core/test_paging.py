"""Lists that are not counted to their end."""

from core.models import Event
from core.web import paging
from tests.casekeep.dashboard.inbox.test_inbox import signed_in


def test_a_count_stops_at_its_bound_and_every_row_is_still_reached(world, monkeypatch):
    monkeypatch.setattr(paging, "MAX_COUNT", 2)
    for _ in range(3):
        world.open()
    events = Event.objects.order_by("id")
    pages = [paging.bounded_page(events, "nonsense", 2)]
    while pages[-1].has_next():
        pages.append(paging.bounded_page(events, str(pages[-1].next_page_number()), 2))
    assert [event for page in pages for event in page] == list(events)
    assert [page.paginator.count_label for page in (pages[0], pages[-1])] == ["2+", str(events.count())]
    assert list(paging.bounded_page(events, "9" * 5000, 2)) == list(pages[0])


def test_an_administrators_list_reaches_past_its_bound(world, monkeypatch):
    monkeypatch.setattr(paging, "MAX_COUNT", 2)
    monkeypatch.setattr("core.admin.base.RoleAdmin.list_per_page", 2)
    for _ in range(3):
        world.open()
    client = signed_in(world.admin)
    first, last = (client.get(f"/admin/cases/case/?p={number}") for number in (1, 2))
    assert "2 of 2+" in first.text and "3 of 3" in last.text
    assert [len(each.context["rows"]) for each in (first, last)] == [2, 1]
