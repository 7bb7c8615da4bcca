"""The committed record of what has been released. As a program, it adds today's additions to that."""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).with_name("baseline")
SERVER, CLIENT = FOLDER / "server.json", FOLDER / "client.txt"
CLIENT_SOURCE = Path(__file__).parents[2] / "client"


def record():
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.compatibility import breaks, client, surface

    server, outline = surface.current(), client.outline(CLIENT_SOURCE)
    found = breaks.breaks(json.loads(SERVER.read_text()), server) + client.breaks(CLIENT.read_text(), outline)
    if found:
        sys.exit("\n".join(["These would break released programs, so nothing was recorded:", *found]))
    SERVER.write_text(surface.as_text(server))
    CLIENT.write_text(outline)


if __name__ == "__main__":
    record()
