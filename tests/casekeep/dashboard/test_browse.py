import pytest

from casekeep.dashboard.browse import conversations, listing
from cases.models import Case
from cases.queries import search


@pytest.fixture
def browse(world, client):
    client.force_login(world.manager.actor)
    return lambda url="/cases/", **query: client.get(url, query)


def objectives(reply):
    return [row.objective for row in reply.context["rows"]]


def test_filters_and_words_narrow_the_list(world, browse):
    world.open(objective="waiting", owner=world.reviewer.actor.name).propose()
    world.open(objective="noted", workflow="notes").checkpoint(summary="The courier lost it.")
    ended = world.open(objective="ended")
    world.agent.post(f"{ended.path}/close", disposition="Done.")

    assert objectives(browse()) == ["ended", "noted", "waiting"]
    assert objectives(browse(status="closed")) == ["ended"]
    assert objectives(browse(workflow="notes")) == objectives(browse(q="COUR lost")) == ["noted"]
    assert objectives(browse(owner=world.reviewer.actor.pk)) == objectives(browse(attention="needed")) == ["waiting"]
    assert objectives(browse(owner="none", status="open", origin="live")) == ["noted"]
    assert "No case matches" in browse(origin="transcript").text


@pytest.mark.parametrize("common", [0, 2, 99], ids=["case by case", "by every word", "by the rarest word"])
def test_each_way_of_searching_finds_the_same_cases(world, browse, monkeypatch, common):
    monkeypatch.setattr(search, "COMMON", common)
    world.open(objective="red lamp")
    world.open(objective="red kettle").record("It came with a lampshade.")
    private = world.open(objective="blue kettle")
    private.record("A lamp.", lifetime="working", lease=private.lease)
    assert objectives(browse(q="lamp")) == objectives(browse(q="lamp red")) == ["red kettle", "red lamp"]
    assert objectives(browse(q="kettle red")) == ["red kettle"]
    assert objectives(browse(q="blue lamp")) == objectives(browse(q="?!")) == []


def test_a_number_finds_its_case_first_but_only_for_those_entitled(world, browse, client):
    number = Case.objects.get(pk=world.open(objective="numbered", workflow="private").id).number
    world.open(objective=f"order {number}")
    assert objectives(browse(q=f"#{number}")) == ["numbered", f"order {number}"]
    client.force_login(world.add_person(workflows=["refunds"]).actor)
    assert objectives(reply := browse(q=str(number))) == [f"order {number}"]
    assert "private" not in reply.text


def test_pages_lead_through_every_case_and_back(world, browse, monkeypatch):
    monkeypatch.setattr(listing, "PER_PAGE", 2)
    for letter in "abcde":
        world.open(objective=letter, resume=False)
    first = browse()
    second = browse(before=first.context["page"].older)
    third = browse(before=second.context["page"].older)
    assert list(map(objectives, (first, second, third))) == [["e", "d"], ["c", "b"], ["a"]]
    assert third.context["page"].older is None
    assert objectives(back := browse(after=third.context["page"].newer)) == ["c", "b"]
    assert objectives(top := browse(after=back.context["page"].newer)) == ["e", "d"]
    assert top.context["page"].newer is None


def test_a_mangled_address_is_answered_plainly(world, browse):
    world.open()
    for query in ({"q": "\0"}, {"status": "lost"}, {"owner": "nobody"}):
        assert browse(**query).status_code == 400
    for query in ({"q": "' & !:* \\"}, {"q": "9" * 40}, {"before": "9" * 40}, {"after": "-1"}):
        assert browse(**query).status_code == 200


@pytest.mark.parametrize("bound", ["PER_PAGE", "MAX_CASES_SCANNED"])
def test_each_conversation_is_listed_once_with_the_cases_that_the_reader_may_see(world, client, monkeypatch, bound):
    monkeypatch.setattr(conversations, bound, 1)
    first = world.open(objective="first", conversation="chat")
    world.open(conversation="call")
    alone = world.open(reference="chat")
    world.open(objective="second", conversation="chat")
    hidden = world.open(conversation="chat", workflow="private")
    client.force_login(world.add_person(workflows=["refunds"]).actor)

    listed, before = [], ""
    while before is not None:
        shown = client.get("/conversations/", {"before": before}).context
        listed, before = listed + shown["conversations"], shown["older"]
    assert [(each.name, each.cases) for each in listed] == [("chat", 2), ("call", 1)]
    assert objectives(client.get(f"/conversations/{first.id}/")) == ["second", "first"]
    assert [client.get(f"/conversations/{work.id}/").status_code for work in (alone, hidden)] == [404, 404]
