"""A search finds any word of any record."""

import random
from importlib import import_module
from urllib.parse import quote

import pytest
from django.apps import apps
from django.db import connection

from retention.models import Record
from retention.rules import words

PAT = "email:pat@example.com"


def finds(caller, text, case):
    return case.id in [each["id"] for each in caller.get(f"/cases?q={quote(text)}")["results"]]


def characters(count):
    return "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x9000), k=count)))


def keep(case, content):
    body = f'{{"kind": "note", "lifetime": "workflow", "content": "{content}"}}'
    case.worker.call("POST", f"{case.path}/records", raw=body.encode()).expect(201)


@pytest.mark.parametrize(
    ("content", "found", "missed"),
    [
        ("連絡先はkaku@example.comです", ["kaku@example.com", "連絡先", "絡", "す"], ["先連", "aku"]),
        ("昨天王小明打电话来了", ["王小明", "电话"], ["王明"]),
        ("김철수는 환불을 원합니다", ["철수", "환불"], ["수철"]),
        ("ติดต่อคุณสมชายที่somchai@example.com", ["สมชาย", "somchai"], ["สมศรี"]),
        ("सुनीता को लौटाएँ", ["सुनीता"], ["सीता"]),
        ("Hen\u00adrietta and\u200bOsric", ["henrietta", "osric"], ["etta"]),
        ({"quill@example.com": {"wren": 40417.25}}, ["quill", "wren", "40417.25"], ["objective"]),
    ],
)
def test_words_are_found_in_any_script_and_place(world, content, found, missed):
    case = world.open()
    case.record(content)
    assert [text for text in (*found, *missed) if finds(world.agent, text, case)] == found


def test_an_embedding_is_found_by_its_text(world):
    case = world.open()
    case.record({"text": "Quillon", "vector": [0.31337, 77113]}, kind="embedding")
    assert [finds(world.agent, text, case) for text in ("quillon", "77113")] == [True, False]


def test_the_last_of_many_words_is_found(world):
    case = world.open()
    keep(case, " ".join(f"w{number}" for number in range(30_000)) + " zebrafish")
    assert [finds(world.agent, text, case) for text in ("zebrafish", "giraffe")] == [True, False]


def test_a_record_with_more_pairs_than_the_index_takes_is_kept_and_found(world):
    case, text = world.open(), characters(200_000)
    keep(case, f"{text}zebrafish")
    assert [finds(world.agent, each, case) for each in (text[-5:], "zebrafish", "giraffe")] == [True, True, False]


def test_a_record_whose_words_cannot_fit_matches_every_search(world, monkeypatch):
    case = world.open()
    monkeypatch.setattr(words, "MAX_BYTES", 10)
    case.record("A zebrafish, among other words.")
    assert finds(world.agent, "zebrafish", case)


def test_only_privacy_staff_find_a_restricted_record_and_nobody_an_erased_one(world):
    case = world.open()
    note = case.record("Zebrafish.", subjects=[PAT])
    world.request("restriction", PAT)
    assert [finds(each, "zebrafish", case) for each in (world.privacy, world.reviewer)] == [True, False]
    world.privacy.get(f"/records/{note['id']}", 410)
    world.request("erasure", PAT)
    assert not finds(world.privacy, "zebrafish", case)


def test_a_record_that_an_earlier_release_indexed_gains_its_words(world):
    case = world.open()
    note = case.record("連絡先はkaku@example.comです")
    Record.objects.filter(pk=note["id"]).update(search="連絡先はkaku example comです")
    assert not finds(world.agent, "kaku", case)
    import_module("retention.migrations.0009_index_stored_records").index_words(apps, connection.schema_editor())
    assert finds(world.agent, "kaku", case)
