import pytest

from core.rules.signing import new_secret
from tests.support.callbacks import SECRET, deliver

PAGE = "/admin/cases/destination/payments/callbacks/"


@pytest.fixture(autouse=True)
def payments(world, administrator):
    world.destination(callbacks={"scheme": "standard", "secrets": [SECRET]})


def handles(client):
    return [handle for handle, _ in client.get(PAGE).context["form"].fields["retire"].choices]


def test_a_stale_form_cannot_retire_the_wrong_secret(client):
    old, new = handles(client), new_secret()
    assert client.post(PAGE, {"scheme": "standard", "pasted": new, "retire": old}).status_code == 302
    assert "retire" in client.post(PAGE, {"scheme": "standard", "retire": old}).context["form"].errors
    assert (deliver("{}").code, deliver("{}", secret=new).code) == (401, 200)


def test_retiring_the_last_secret_turns_callbacks_off(world, client):
    client.post(PAGE, {"scheme": "standard", "retire": handles(client)})
    assert world.admin.get("/destinations/payments")["callbacks"] is None
    assert "pasted" in client.post(PAGE, {"scheme": "standard"}).context["form"].errors


def test_a_mistake_is_shown_at_its_field_and_no_secret_is_echoed(client):
    other = new_secret()
    for typed, field in [
        ({"pasted": "whsec_short"}, "pasted"),
        ({"pasted": other, "generate": "on"}, "generate"),
        ({"scheme": "stripe", "pasted": other}, "scheme"),
        ({"scheme": "stripe", "generate": "on", "retire": handles(client)}, "generate"),
    ]:
        reply = client.post(PAGE, {"scheme": "standard"} | typed)
        assert list(reply.context["form"].errors) == [field]
        assert SECRET not in reply.text and other not in reply.text
    deliver("{}").expect(200)
