"""From a text file's bytes to its text."""

import codecs
import re
from contextlib import suppress

from charset_normalizer import from_bytes

from core.tables.sheets import UnreadableTableError

# UTF-32's mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_LATIN = ["cp1252", "mac_roman", "cp1250", "cp850"]
_OTHER = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp950", "cp949"]
# What Latin text read in the wrong code page looks like.
_ODD = re.compile(
    r"[a-z][À-ÞŠŽŒŸ]|[a-z][^\w\x00-\x7f\xa0\u2010-\u2019…][a-z]|[a-z][ªº¹²³¼-¾][a-z]|[\x80-\x9f\u2500-\u25ffƒ†‡\u02c6\u02dc]"
)


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """The text, and its encoding if that had to be guessed."""
    if known := encoding or _declared(data):
        try:
            return data.decode(known), None
        except (LookupError, ValueError):
            raise UnreadableTableError(f"The file cannot be read as {known}. Save it as CSV UTF-8.") from None
    with suppress(UnicodeDecodeError):
        return data.decode(), None
    guess = _guess(data)
    return data.decode(guess), guess


def _declared(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > len(data[:2000]) / 5 > 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guess(data: bytes) -> str:
    # Accents come one or two at a time, where other scripts fill whole words. Statistical detection is good at the
    # second kind, and poor at telling Latin code pages apart in a file that is nearly all ASCII.
    runs = [len(run) for run in re.findall(rb"[\x80-\x9f\xa1-\xff]+", data)]
    if sum(run for run in runs if run > 3) > sum(runs) / 3:
        words = b" ".join(cell for cell in re.split(rb'[,;\t\r\n"]', data) if not cell.isascii())
        if best := from_bytes(words, cp_isolation=_OTHER).best():
            with suppress(UnicodeDecodeError):
                data.decode(best.encoding)
                return best.encoding
    oddities = {}
    for encoding in _LATIN:
        with suppress(UnicodeDecodeError):
            oddities[encoding] = len(_ODD.findall(data.decode(encoding)))
    return min(oddities, key=oddities.__getitem__)
