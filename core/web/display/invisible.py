"""Naming the characters that show nothing, so that a reader sees all that a text holds."""

from collections.abc import Callable

import regex

from core.rules.names import INVISIBLE

# Also blanks that can pass for no gap or for a line's end, and lone surrogates, which cannot be encoded at all.
_HIDDEN = regex.compile(
    rf"[{INVISIBLE.pattern}\p{{Surrogate}}\N{{BRAILLE PATTERN BLANK}}"
    r"[\p{White_Space}--[\t\n\r\x20\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}]]]",
    regex.VERSION1,
)
# Where one changes the shapes beside it, it shows after all. The rules for joiners are those of RFC 5892.
_SHAPING = regex.compile(
    r"""
      (?<=\p{Extended_Pictographic}) \uFE0F
    | (?<=[0-9#*]) \uFE0F (?=\u20E3)
    | (?<=\p{Extended_Pictographic} [\uFE0F\p{Emoji_Modifier}]?) \u200D (?=\p{Extended_Pictographic})
    | (?<=\p{Canonical_Combining_Class=Virama}) [\u200C\u200D]
    | (?<=[\p{Joining_Type=D}\p{Joining_Type=L}] \p{Mn}{0,3}) \u200C (?=[\p{Joining_Type=D}\p{Joining_Type=R}])
    """,
    regex.VERBOSE,
)
_PLAIN = b"\n" + bytes(range(0x20, 0x7F))
_TAG = r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>"""
_PAGE_PART = regex.compile(
    rf"""
      <(?P<raw>textarea|script|style)\b .*? </(?P=raw)>
    | (?P<tag>(?=<(?:title|option|text)\b){_TAG}) (?P<plain>[^<]*+)
    | {_TAG}
    | (?P<text>[^<]++)
    """,
    regex.VERBOSE | regex.DOTALL,
)


def replace_hidden(text: str, name: Callable[[str], str]) -> str:
    if text.isascii() and text.isprintable():
        return text
    return _HIDDEN.sub(lambda found: found[0] if _SHAPING.match(text, found.start()) else name(found[0]), text)


def as_markup(character: str) -> str:
    return f'<span class="unprintable">U+{ord(character):04X}</span>'


def name_hidden_in_page(html: str) -> str:
    """In all of a page's text. What a form will send back stays as it is."""
    unusual = html.encode().translate(None, _PLAIN).decode()
    return _PAGE_PART.sub(_name_in_part, html) if _HIDDEN.search(unusual) else html


def _name_in_part(part: regex.Match[str]) -> str:
    if part["text"]:
        return replace_hidden(part["text"], as_markup)
    if part["plain"]:
        # These elements take no markup.
        return part["tag"] + replace_hidden(part["plain"], lambda character: f"[U+{ord(character):04X}]")
    return part[0]
