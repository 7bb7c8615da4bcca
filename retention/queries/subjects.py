"""Finding data subjects by their identifiers, of which only keyed hashes are kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Q, QuerySet

from core import keys
from core.db import prepared
from retention.models import Hold, Subject
from retention.rules import identifiers, spellings
from retention.rules.identifiers import OTHER, Identifier

_FAMILY_ROWS = """
SELECT id, ARRAY(
    SELECT id FROM retention_subject WHERE family = own.family AND own.family <> '' UNION SELECT own.id ORDER BY 1
) FROM retention_subject own WHERE id = ANY(%s::bigint[])
"""


@dataclass(frozen=True)
class Hashes:
    """An identifier's hashes under every key. The first of each list is the one to store."""

    exact: list[str]
    family: list[str]
    folded: list[str]
    is_contact: bool

    @property
    def all(self) -> list[str]:
        return [*self.family, *self.exact, *self.folded]


@dataclass(frozen=True)
class Match:
    """Rows of `Subject`, erased ones included."""

    own: list[int]
    # Living ones that only staff can tell from this person.
    similar: list[int]
    # The spellings that found older rows whose own text is gone.
    guessed: list[str]


def parse(identifier: str) -> Identifier:
    return identifiers.parse(identifier, region=settings.PHONE_REGION)


def hashes_of(identifier: str) -> Hashes:
    read = parse(identifier)
    # A number may have been stored before the region was set.
    national = [form for form in spellings.national_forms(read) if parse(form).exact == read.exact]
    canonical = [] if read.kind == OTHER else _hashed([read.exact, *national])
    return Hashes(
        exact=[*canonical, *keys.pseudonyms("exact subject", read.spelling)],
        family=_hashed([read.family, *national]),
        folded=_hashed([read.folded]),
        is_contact=read.kind != OTHER,
    )


def every_key(identifier: str) -> list[str]:
    """Each key that this person's row may have, or have had in a ledger."""
    return [*hashes_of(identifier).exact, *_hashed(spellings.usual(parse(identifier)))]


def rows_with(hashes: Iterable[str]) -> QuerySet[Subject]:
    wanted = sorted(set(hashes) - {""})
    return Subject.objects.filter(Q(key__any=wanted) | Q(alias__any=wanted) | Q(family__any=wanted))


def match(identifier: str) -> Match:
    read, hashes = parse(identifier), hashes_of(identifier)
    guesses = _guess(read)
    sure = [key for key, spelling in guesses.items() if not set(hashes_of(spelling).exact).isdisjoint(hashes.exact)]
    abroad = _hashed([*spellings.national_forms(read), *spellings.international_forms(read)])
    rows = list(rows_with([*hashes.all, *guesses, *abroad]).order_by("pk"))
    own = [row.pk for row in rows if row.key in sure or _is_own(row, hashes)]
    return Match(own, [row.pk for row in rows if row.pk not in own and not row.erased_at], [*guesses.values()])


def distinct(given: Iterable[str]) -> list[str]:
    """These identifiers in order, less any that is another spelling of an earlier one."""
    first: dict[str, str] = {}
    for identifier in given:
        first.setdefault(parse(identifier).exact, identifier)
    return list(first.values())


def match_all(given: Iterable[str]) -> Match:
    """`match` for several identifiers of one person."""
    found = [match(identifier) for identifier in given]
    own = {row for each in found for row in each.own}
    similar = {row for each in found for row in each.similar} - own
    return Match(sorted(own), sorted(similar), [spelling for each in found for spelling in each.guessed])


def any_erased(identifiers: Iterable[str]) -> bool:
    """Whether any of these people was ever erased, even if they have come back since."""
    erased = Subject.objects.exclude(erased_at=None)
    return erased.exists() and any(erased.filter(pk__in=match(each).own).exists() for each in identifiers)


def keys_to_hold(*given: str) -> list[str]:
    """The keys that a hold on this person stores. A restored backup may not know their older rows by any other."""
    older = Subject.objects.filter(pk__in=match_all(given).own).values_list("key", flat=True)
    return list(dict.fromkeys([*(key for each in given for key in hashes_of(each).all), *older]))


def main_rows(rows: Sequence[int]) -> list[int]:
    """Those of a person's rows to tag more records with: each identifier's newest, and only living ones if any is."""
    theirs = Subject.objects.filter(pk__in=rows).order_by("erased_at", "pk")
    chosen = list(theirs.filter(erased_at=None)) or list(theirs)
    return sorted({row.family: row.pk for row in chosen}.values())


def with_similar(rows: Sequence[int]) -> list[int]:
    """These and the rest of their families: all that a hold or a restriction on them covers."""
    return sorted({*rows, *_families_of(Subject.objects.filter(pk__in=rows))})


def family_rows(rows: Iterable[int]) -> dict[int, list[int]]:
    """For each row, all that may be the same person, the oldest first. Erased ones are included."""
    return dict(prepared.rows(_FAMILY_ROWS, [wanted])) if (wanted := list(rows)) else {}


def covered_by_keys(hashes: Sequence[str]) -> list[int]:
    return _families_of(rows_with(hashes)) if hashes else []


def held_subjects() -> list[int]:
    held = Hold.objects.filter(released_at=None).values_list("subject_keys", flat=True)
    return covered_by_keys([key for hashes in held for key in hashes])


def _families_of(rows: QuerySet[Subject]) -> list[int]:
    hashes = [key for row in rows.values_list("key", "family") for key in row]
    return list(rows_with(hashes).values_list("pk", flat=True))


def _is_own(row: Subject, hashes: Hashes) -> bool:
    if row.key in hashes.exact or row.alias in hashes.exact:
        return True
    # Where nothing says how an older row was spelt, its folded hash still matches.
    return row.key in hashes.folded and not row.alias and (not row.merged or row.erased_at is not None)


def _guess(identifier: Identifier) -> dict[str, str]:
    """By key, the usual spellings of this address or number that an unidentified older row has."""
    unidentified = Subject.objects.filter(family="").exclude(key="")
    if identifier.kind == OTHER or not unidentified.exists():
        return {}
    guesses = {key: spelling for spelling in spellings.usual(identifier) for key in _hashed([spelling])}
    return {key: guesses[key] for key in unidentified.filter(key__any=list(guesses)).values_list("key", flat=True)}


def _hashed(texts: Iterable[str]) -> list[str]:
    return [key for text in texts for key in keys.pseudonyms("subject", text)]
