from benchmarks.bare import TABLES
from benchmarks.web import web_server


def serving(instance):
    """A second web server for a running installation, set up like its own. Entering it gives the port."""
    instance.sql(TABLES)
    return web_server(instance.env | {"DJANGO_SETTINGS_MODULE": "benchmarks.bare.settings"})
