"""Properties of any effect, respelled in ways that a reader would not notice."""

import unicodedata
from decimal import Decimal
from random import Random

import regex
from django.db import transaction
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from cases.rules.effects import Effect

NAMES = ("destination", "environment", "action", "subject")
# No two of these look alike, in either case.
LETTERS = "abcdefghéñüжшλ漢한-_.:#0123456789"
HIDDEN = regex.findall(r"\p{Default_Ignorable_Code_Point}", "".join(map(chr, range(0xE0200))))
# All that a name other than a subject may hold.
HIDDEN_IN_NAMES = [each for each in HIDDEN if each.isprintable()]

words = st.builds(str.__add__, st.sampled_from("abcéжλ"), st.text(LETTERS, max_size=5))
names = st.lists(words, min_size=1, max_size=3).map(" ".join)
decimals = st.decimals(0, 999, places=2).map(lambda number: f"{number.normalize():f}")
values = st.recursive(
    names | decimals | st.integers(0, 999) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
effects = st.fixed_dictionaries(
    dict.fromkeys(NAMES, names) | {"amount": decimals, "arguments": st.dictionaries(words, values, max_size=3)}
)
randoms = st.integers().map(Random)
pure = settings(max_examples=100, derandomize=True, deadline=None, phases=[Phase.generate])
through_the_api = settings(pure, max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])


def hide_in(text, random, hidden=HIDDEN):
    text = unicodedata.normalize(random.choice(["NFC", "NFD"]), text)
    place = random.randint(0, len(text))
    return text[:place] + "".join(random.choices(hidden, k=random.randint(0, 2))) + text[place:]


def respell_name(name, random, *, is_subject=False):
    def respell(letter):
        if letter == " ":
            return random.choice([" ", "  ", *(["\u00a0", "\t", " \u3000"] if is_subject else [])])
        wide = chr(ord(letter) + 0xFEE0) if letter.isascii() else letter
        return random.choice([letter, letter, letter.upper(), wide])

    respelled = hide_in("".join(map(respell, name)), random, HIDDEN if is_subject else HIDDEN_IN_NAMES)
    return respelled + random.choice(["", " ", "\n"]) if is_subject else respelled


def pad(decimal, random):
    zeros = "0" * random.randint(0, 3)
    return decimal + zeros if "." in decimal or not zeros else f"{decimal}.{zeros}"


def respell_value(value, random):
    if isinstance(value, dict):
        items = [(hide_in(key, random), respell_value(item, random)) for key, item in value.items()]
        items += [("unused", None)] * random.randint(0, 1)
        return dict(random.sample(items, len(items)))
    if isinstance(value, list):
        return [respell_value(item, random) for item in value]
    if isinstance(value, str):
        return hide_in(pad(value, random) if value[:1].isdigit() else value, random)
    return random.choice([value, float(value)]) if type(value) is int else value


def respelled(fields, random):
    names = {name: respell_name(fields[name], random, is_subject=name == "subject") for name in NAMES}
    return names | {"amount": pad(fields["amount"], random), "arguments": respell_value(fields["arguments"], random)}


def altered(fields, random):
    """With one difference that shows."""
    name = random.choice([*NAMES, "amount", "arguments"])
    value = fields[name]
    if name == "amount":
        return fields | {name: f"{Decimal(value) * 10 + 1:f}"}
    if name == "arguments":
        return fields | {name: value | {"extra": random.choice([0, "", False, [], {}, [None], "null"])}}
    place = random.randint(1, len(value))
    edits = [value[:place] + letter + value[place + cut :] for letter in LETTERS for cut in (0, 1)]
    edits += [unicodedata.normalize("NFC", value + "\u0323"), regex.sub(" ", "", value, count=1)]
    return fields | {name: random.choice([edit for edit in edits if edit != value])}


def effect(fields):
    return Effect(**fields | {"amount": Decimal(fields["amount"]), "currency": "USD"})


def asked(fields):
    return {name: value for name, value in fields.items() if name != "environment"}


def approved(world, fields):
    case = world.open(environment=fields["environment"])
    return case, case.approved(**asked(fields))


@pure
@given(effects, randoms)
def test_a_respelled_effect_is_the_same_and_a_visibly_altered_one_is_not(fields, random):
    one, same, other = effect(fields), respelled(fields, random), respelled(altered(fields, random), random)
    assert (effect(same).slot, effect(same).identity) == (one.slot, one.identity)
    assert effect(other).identity != one.identity
    assert effect(same).refusal == one.refusal


@pure
@given(names, randoms)
def test_text_in_arguments_keeps_its_case_and_spaces(text, random):
    fields = dict.fromkeys(NAMES, "a") | {"amount": "1"}
    spellings = {text, text.upper(), text.replace(" ", "  "), f"{text} "}
    identities = {effect(fields | {"arguments": {"note": hide_in(each, random)}}).identity for each in spellings}
    assert len(identities) == len(spellings)


@through_the_api
@given(fields=effects, random=randoms)
def test_a_respelled_effect_never_gets_a_second_permission(world, fields, random):
    assert world.agent and world.reviewer
    with transaction.atomic():
        first, proposal = approved(world, respelled(fields, random))
        attempt = first.report(first.dispatch(proposal), "no_response")
        second, repeat = approved(world, respelled(fields, random))
        assert second.dispatch(repeat, 409).blockers == {"effect_unknown"}
        world.verify(attempt, True)
        assert second.dispatch(repeat, 409).blockers == {"effect_done"}
        third, another = approved(world, respelled(altered(fields, random), random))
        assert third.dispatch(another)["may_send"]
        transaction.set_rollback(True)


@through_the_api
@given(fields=effects, random=randoms, name=st.sampled_from(["destination", "action", "subject", "arguments"]))
def test_no_respelling_inherits_an_approval_or_a_result(world, fields, random, name):
    other = fields | {name: respelled(fields, random)[name]}
    assume(other != fields)
    assert world.agent and world.reviewer
    with transaction.atomic():
        case, _ = approved(world, fields)
        proposal = case.propose("refund", 201, **asked(other))
        assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
        world.approve(proposal)
        permission = case.dispatch(proposal)
        assert permission[name] == other[name]
        world.verify(case.report(permission, "accepted"), True)
        assert case.propose("refund", 200, **asked(other))["status"] == "done"
        assert case.propose("refund", 409, **asked(fields)).blockers == {"effect_done"}
        transaction.set_rollback(True)
