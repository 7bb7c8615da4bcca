from django.db import connection

from core import secrets
from reconciliation.models import Connection
from tests.compatibility.test_stored import SETS, Stored


def test_a_stored_search_loses_its_proven_mark_and_says_which_setting_to_make(world, settings):
    stored = Stored(next(folder for folder in SETS if folder.name == "3"), world, settings)
    stored.load()
    connection.cursor().execute("UPDATE reconciliation_connection SET proven = true")
    stored.migrate()
    readback = {"url": "https://shop.example.com/refunds", "search": {"next_field": "next", "page_parameter": None}}
    Connection.objects.filter(pk="shop").update(sealed=secrets.encrypt({"type": "http", "readback": readback}))
    health = world.admin.get("/destinations/shop")["health"]
    assert (health["proven"], health["fault"]) == (False, "paging_undeclared")
    assert "readback.search.paging" in health["explanation"]
