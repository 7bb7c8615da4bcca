"""A real mail server, and what the notices job sends to it."""

from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.support.instance import TIMEOUT_SECONDS
from tests.support.ports import reserved_port

SITE = "https://casekeep.example.com"


class MailServer:
    def __init__(self, port):
        self.port, self.letters, self.refusal, self.running = port, [], None, None

    def start(self, **options):
        self.running = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=TIMEOUT_SECONDS, **options)
        self.running.start()

    def stop(self):
        self.running.stop()

    async def handle_DATA(self, server, session, envelope):
        if not self.refusal:
            self.letters.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.refusal or "250 OK"

    def take(self):
        """What each person has been sent since this was last asked."""
        letters, self.letters = self.letters, []
        sent = {letter["To"].partition("@")[0]: letter.get_content() for letter in letters}
        assert len(sent) == len(letters)
        return sent


@pytest.fixture
def mail(settings):
    with reserved_port() as place:
        server = MailServer(place.getsockname()[1])
        server.start()
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.PUBLIC_URL = "127.0.0.1", server.port, SITE
        yield server
        server.stop()


@pytest.fixture
def told(world, mail):
    def run():
        world.run("notices")
        return mail.take()

    return run


def staff(world, name, **access):
    return world.add_person(name, email=f"{name}@example.com", **access)
