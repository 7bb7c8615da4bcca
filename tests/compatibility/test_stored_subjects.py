"""Subjects that were stored as folded hashes are matched by their kind."""

from pathlib import Path

import pytest

from retention.models import Record
from retention.queries.subjects import any_erased
from tests.compatibility.test_stored import Stored
from tests.retention.test_erasure import status
from tests.retention.test_subject_spellings import FIRST, SECOND, preview


@pytest.fixture
def upgraded(upgrades, world, settings, tmp_path):
    settings.ERASURE_LEDGER = tmp_path / "ledger"
    stored = Stored(Path(__file__).with_name("stored") / "3", world, settings)
    upgrades.open(stored)
    # Whatever the migration hashed must still be found once its key is retired.
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "another made-up key", [settings.SECRET_KEY]
    return world


def is_kept(words):
    return any(
        words.encode() in bytes(body) for body in Record.objects.exclude(body=None).values_list("body", flat=True)
    )


def test_stored_subjects_are_erased_held_and_told_apart_by_their_kind(upgraded):
    world = upgraded
    # A case spells the first out. Of the second, only a hash was ever kept.
    for number, words in (("001 202 555 0143", "callers-own"), ("tel:+442079460958", "about-the-mentioned")):
        assert is_kept(words)
        assert (status(world, world.request("erasure", number)), is_kept(words)) == ("done", False)

    assert any_erased(["+12025550177"]) and any_erased(["PAT@example.com"]) and not any_erased(["+12025550178"])

    world.open(subjects=["tel:+1.202.555.0188"]).record("later-words")
    assert status(world, world.request("erasure", "+12025550188")) == "partial"
    assert is_kept("words-of-the-held") and is_kept("later-words")

    request = world.request("erasure", FIRST)
    assert (status(world, request), is_kept("first-namesakes"), is_kept("second-namesakes")) == ("partial", False, True)
    [namesake] = preview(world, request)["similar"]
    assert namesake["subject"] == SECOND
    world.privacy.post(f"{request}/decide", other_people=[namesake["id"]])
    assert status(world, request) == "done"
    assert (status(world, world.request("erasure", SECOND)), is_kept("second-namesakes")) == ("done", False)
