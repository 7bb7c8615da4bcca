"""Choosing the encoding of an imported text file."""

from typing import IO

import chardet

from core.errors import Invalid

ENCODING_HELP = "Such as utf-8 or windows-1254. Without one, it is detected."
# What editors and spreadsheets save. Given every encoding, chardet can take a lone € or § for a rare one.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{number}" for number in (*range(1250, 1259), 850, 874, 932, 949)),
    *("mac-roman", "iso8859-2", "koi8-r", "gb18030", "big5", "euc-jp"),
]
_BLOCK_BYTES, _CHUNK_BYTES = 32, 1 << 16


def encoding_of(file: IO[bytes], given: str | None = None) -> str:
    """The encoding that the user gave, or else the one that chardet detects."""
    if not given:
        return chardet.detect(_sample(file), include_encodings=_CANDIDATES)["encoding"] or "utf-8"
    try:
        b"\xff".decode(given, "replace")
    except (LookupError, ValueError):
        message = f"{given[:40]!r} is not an encoding. Give a name such as utf-8 or windows-1254."
        raise Invalid({"encoding": message}) from None
    return given


def _sample(file: IO[bytes]) -> bytes:
    """The file's first bytes, and the blocks that are not ASCII.

    Whatever `max_bytes` says, chardet weighs only the first 16 KB, and a few KB of English there outweigh any accents.
    """
    sample = bytearray(file.read(4 * _BLOCK_BYTES))
    while len(sample) <= chardet.DEFAULT_MAX_BYTES and (chunk := file.read(_CHUNK_BYTES)):
        # A block that ends outside ASCII may end in the middle of a character, so the next is taken too.
        if not (sample[-1:] + chunk).isascii():
            for start in range(0, len(chunk), _BLOCK_BYTES):
                if not (sample[-1:] + (block := chunk[start : start + _BLOCK_BYTES])).isascii():
                    sample += block
    file.seek(0)
    return bytes(sample)
