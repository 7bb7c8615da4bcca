from io import StringIO

from django.core.management import call_command

from tests.casekeep.integrations.graphs.graphs import chat, say, thread


def test_a_request_is_shown_the_pieces_of_an_untagged_thread_and_can_erase_them(world, saver):
    # The second is long enough to be cut into parts, which hold escaped JSON.
    say(chat(saver), "I am\nKim.Lee@example.com", thread("short"))
    say(chat(saver), "word " * 60_000 + '"\nkim.lee@example.com"', thread("long"))
    world.run("discovery")
    cases = {saver.case_id(thread(name)) for name in ("short", "long")}
    assert {each["case"] for each in world.privacy.get("/discoveries")["results"]} == cases

    asked = world.privacy.post("/privacy-requests", kind="erasure", subject="email:kim.lee@example.com")
    path = f"/privacy-requests/{asked['id']}"
    matches = world.privacy.get(f"{path}/preview")["matches"]
    assert {each["case"] for each in matches} == cases
    world.privacy.post(f"{path}/verify-identity", method="Signed in.")
    world.privacy.post(f"{path}/execute", also=[each["id"] for each in matches])
    world.run("propagation")
    call_command("dump_text", stdout=(dump := StringIO()))
    assert "kim.lee" not in dump.getvalue().lower()
