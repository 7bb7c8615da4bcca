"""Names identify things such as workflows, actions and outcomes. They are not content, and are never erased."""

import unicodedata

import regex

MAX_LENGTH = 200

# One character that takes no room and leaves no mark. White space takes room, so it is not among them.
INVISIBLE = regex.compile(
    r"[[\p{Default_Ignorable_Code_Point}\p{Control}\p{Format}]--[\p{White_Space}\p{Prepended_Concatenation_Mark}]]",
    regex.VERSION1,
)
# The empty Braille cell is a symbol to Unicode, and a space to a reader.
_BLANKS = regex.compile(r"[\p{White_Space}\N{BRAILLE PATTERN BLANK}]+")


def check_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_LENGTH:
        raise ValueError(f"Give a name of 1 to {MAX_LENGTH} characters.")
    if not name.isprintable() or name != name.strip():
        raise ValueError("Use printable characters, with no space at either end.")
    return name


def check_key(name: str) -> str:
    """A name that also stands in URLs."""
    if "/" in check_name(name) or name in {".", ".."}:
        raise ValueError("This name stands in URLs: use no slash, and more than dots alone.")
    return name


def normal_form(text: str) -> str:
    """The form in which two names are compared: without letter case, invisible characters or extra spaces.

    Use it only to block. `pi_3Ab` and `pi_3aB` can be two payments, so it never carries an approval or a result.
    """
    if text.isascii() and text.isprintable():
        return " ".join(text.lower().split())
    decomposed = unicodedata.normalize("NFKD", INVISIBLE.sub("", text))
    return _BLANKS.sub(" ", unicodedata.normalize("NFKC", decomposed.casefold())).strip()


def normalise(text: str) -> str:
    """A stricter form, which keeps inner spaces and invisible characters. Stored hashes depend on it."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()
