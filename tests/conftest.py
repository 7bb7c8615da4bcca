from django.core.servers.basehttp import WSGIRequestHandler

pytest_plugins = [
    "tests.support.database",
    "tests.support.flushing",
    "tests.support.corpus",
    "tests.support.instance",
    "tests.support.browser",
    "tests.support.pages",
    "tests.support.reviewing",
    "tests.support.routes",
    "tests.support.stubs",
    "tests.support.world",
]

# The live server writes headers and body apart, which otherwise costs each kept-alive request a delayed ACK.
WSGIRequestHandler.disable_nagle_algorithm = True
