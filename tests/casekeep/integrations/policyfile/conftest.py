from io import StringIO
from textwrap import dedent

import pytest
from django.core.management import CommandError, call_command


class Commands:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments):
        output = StringIO()
        call_command(*arguments, stdout=output, stderr=output)
        return output.getvalue()

    def export(self, *names):
        return self.run("export_policy", *names)

    def apply(self, text, *options):
        self.path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return self.run("apply_policy", str(self.path), *options)

    def refusal(self, text, *options):
        with pytest.raises(CommandError) as raised:
            self.apply(text, *options)
        return str(raised.value)


@pytest.fixture
def commands(db, tmp_path):
    return Commands(tmp_path / "policy.yaml")
