"""Each httpx client loads the certificate authorities, which takes longer than most tests. Here they share one copy."""

from functools import cache

import pytest
from httpx._transports import default


@pytest.fixture(scope="session", autouse=True)
def certificates_are_loaded_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(default, "create_ssl_context", cache(default.create_ssl_context))
        yield
