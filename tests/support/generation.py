"""Hypothesis makes the same examples in every run.

A seed is not enough. It also draws on the literals of whichever of the project's modules happen to be imported, which
depends on the tests that the process ran before. Its own list of awkward values is still used.
"""

import pytest
from hypothesis.internal.conjecture import providers


@pytest.fixture(scope="session", autouse=True)
def examples_follow_from_the_seed_alone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", lambda: providers._local_constants)
        yield
