from io import StringIO

import pytest
from django.core.management import call_command

from core import keyring
from core.actions import rotation

OLD, NEW, NEWER = "the old key", "the new key", "the newer key"


class Keys:
    def __init__(self, settings):
        self.settings = settings

    def give(self, secret, *retired):
        """Become a process that was started with these."""
        self.settings.SECRET_KEY, self.settings.SECRET_KEY_FALLBACKS = secret, list(retired)
        keyring.reread()

    def command(self, *options):
        call_command("rotate_keys", *options, stdout=(said := StringIO()))
        return said.getvalue()

    def rotate(self, to=NEW):
        """The whole procedure, which ends with the old key dropped."""
        self.give(to, self.settings.SECRET_KEY)
        self.command()
        self.give(to)


@pytest.fixture
def keys(world, settings, tmp_path):
    settings.KEYRING_SECONDS = 0
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    keys = Keys(settings)
    keys.give(OLD)
    rotation.put_in_use(OLD, retiring=[])
    return keys
