from tests.casekeep.integrations.graphs.graphs import chat, say, thread


def test_a_thread_is_listed_by_what_its_person_first_said_while_that_is_kept(world, saver, desk):
    for name, first in (("short", "Where is my lamp?"), ("long", "My kettle leaks. " * 30)):
        say(chat(saver), first, thread(name))
        say(chat(saver), "Thank you.", thread(name))
    page = desk.read("cases")
    assert "Where is my lamp?" in page and "My kettle leaks." in page and "LangGraph thread" not in page
    saver.delete_thread("short")
    assert "Where is my lamp?" not in desk.read("cases")
