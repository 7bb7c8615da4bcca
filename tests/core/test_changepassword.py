import io

import pytest
from django.core.management import CommandError, call_command

from core.actions.actors import Access, add_agent, add_person

pytestmark = pytest.mark.django_db


def test_away_from_a_terminal_a_password_is_made_and_printed():
    person = add_person(name="pat", access=Access(roles=["reviewer"]), password="forgotten", by=None)
    output = io.StringIO()
    call_command("changepassword", "pat", stdout=output)
    person.refresh_from_db()
    assert person.check_password(output.getvalue().split()[-1])


def test_an_agent_gets_no_password():
    add_agent(name="bot", access=Access(), by=None)
    with pytest.raises(CommandError, match="Agents do not sign in"):
        call_command("changepassword", "bot", stdout=io.StringIO())
