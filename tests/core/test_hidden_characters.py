"""A character that shows nothing is named wherever a person reads it."""

import pytest
import regex

from core.web.display.invisible import name_hidden_in_page
from core.web.display.values import as_json, visible

EVERY_CHARACTER = "".join(map(chr, range(0x20000))) + "".join(map(chr, range(0xE0000, 0xE1000)))


def test_every_ignorable_character_inside_a_word_is_named():
    ignorable = regex.findall(r"\p{Default_Ignorable_Code_Point}", EVERY_CHARACTER)
    for character in [*ignorable, "\u2800", "\u200a", "\u2028", "\x1f", "\ufff9"]:
        for word in (f"pa{character}y", f"4{character}0", f"支{character}払"):
            assert f"U+{ord(character):04X}" in visible(word)
            assert character not in as_json(word)


@pytest.mark.parametrize(
    "text",
    [
        "\u2764\ufe0f",
        "👩🏽\u200d💻",
        "🏳\ufe0f\u200d🌈",
        "1\ufe0f\u20e3",
        "\u0645\u06cc\u200c\u062e",
        "\u0915\u094d\u200d\u0937",
        "5\xa0€\n\t",
    ],
)
def test_emoji_and_scripts_that_need_them_stay_readable(text):
    assert visible(text) == text


def test_nothing_can_ride_behind_an_emoji():
    assert visible("\u2764\ufe0f\ufe0f\u200d\U000e0041").count("unprintable") == 3


def test_a_page_keeps_what_its_forms_send_back():
    kept = '<input title="a>b" value="a\u200b"><textarea>a\u200b</textarea>'
    named = name_hidden_in_page(f'{kept}<option value="a\u200b">a\u200b</option><b>a\u200b</b>')
    assert named == f'{kept}<option value="a\u200b">a[U+200B]</option><b>a<span class="unprintable">U+200B</span></b>'


def test_a_reviewer_sees_them_in_every_field_of_a_proposal(world, client):
    case = world.open(objective="Re\u034ffund")
    fields = {"action": "re\ufe00fund", "destination": "ba\u034fnk", "subject": "or\u200cder"}
    proposal = case.propose(arguments={"t\ufe00o": "ac\U000e0100me"}, **fields)
    client.force_login(world.reviewer.actor)
    review = client.get(f"/cases/proposals/{proposal['id']}/").text
    assert all(name in review for name in ("U+FE00", "U+034F", "U+200C", "U+E0100"))
    for page in (review, client.get("/inbox/").text, client.get(f"/cases/{case.id}/").text):
        assert not set(regex.sub("<[^>]*>", "", page)) & set("\ufe00\u034f\u200c\U000e0100")
