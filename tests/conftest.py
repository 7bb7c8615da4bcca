pytest_plugins = [
    "tests.support.database",
    "tests.support.corpus",
    "tests.support.instance",
    "tests.support.browser",
    "tests.support.pages",
    "tests.support.reviewing",
    "tests.support.routes",
    "tests.support.stubs",
    "tests.support.world",
]
