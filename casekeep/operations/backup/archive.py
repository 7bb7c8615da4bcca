"""The backup file: a ZIP whose manifest says what it holds, with a checksum of each part."""

import hashlib
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Literal

from pydantic import AwareDatetime, BaseModel

from casekeep.operations.backup import encryption
from casekeep.operations.embedded import locks
from casekeep.operations.embedded.errors import CannotRun

FORMAT, VERSION = "casekeep-backup", 1
MANIFEST, KEYS, LEDGER = "manifest.json", "keys.json", "ledger.jsonl"
CHUNK = 1 << 20
MAX_MANIFEST_BYTES = 16 << 20
# What zipfile raises, depending on which byte is wrong.
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class Manifest(BaseModel):
    format: Literal["casekeep-backup"] = "casekeep-backup"
    version: int = VERSION
    made_at: AwareDatetime
    migrations: list[tuple[str, str]]
    # Each table's columns, in the order in which its rows have them.
    tables: dict[str, list[str]]
    sequences: dict[str, int]
    sha256: dict[str, str]


def table_member(table: str) -> str:
    return f"tables/{table}.copy"


class Draft:
    def __init__(self, parts: zipfile.ZipFile) -> None:
        self._parts = parts
        self.sha256: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        digest = hashlib.sha256()
        with self._parts.open(name, "w", force_zip64=True) as part:
            for chunk in chunks:
                digest.update(chunk)
                part.write(chunk)
        self.sha256[name] = digest.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a private temporary file, and rename it to `path` only once it is complete and on disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".casekeep-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with locks.opened(path) as folder:
        os.fsync(folder)


@contextmanager
def writing(path: Path, recipients: Sequence[str]) -> Iterator[Draft]:
    """The file is encrypted if there are recipients."""
    with (
        replacing(path) as file,
        encryption.encrypting(file, recipients) if recipients else nullcontext(file) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as parts,
    ):
        yield Draft(parts)


class Archive:
    """A backup opened for reading. Opening it verifies the checksum of every part."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.path = path
        try:
            self._parts = zipfile.ZipFile(file)
            self.manifest = self._read_manifest(path)
            for name in (KEYS, LEDGER, *map(table_member, self.manifest.tables)):
                digest = hashlib.sha256()
                for chunk in self.chunks(name):
                    digest.update(chunk)
                if digest.hexdigest() != self.manifest.sha256[name]:
                    raise ValueError(name)
            self.keys: list[str] = json.loads(self._parts.read(KEYS))
        except _DAMAGE_ERRORS:
            raise CannotRun(f"{path} is damaged, or is not a Casekeep backup. Nothing was changed.") from None

    def open(self, name: str) -> IO[bytes]:
        return self._parts.open(name)

    def chunks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as part:
            while chunk := part.read(CHUNK):
                yield chunk

    def _read_manifest(self, path: Path) -> Manifest:
        with self.open(MANIFEST) as part:
            stated = json.loads(part.read(MAX_MANIFEST_BYTES))
        if not isinstance(stated, dict) or stated.get("format") != FORMAT:
            raise ValueError(MANIFEST)
        if stated.get("version") != VERSION:
            raise too_new(path)
        return Manifest.model_validate(stated)


@contextmanager
def reading(path: Path, keys: Sequence[str]) -> Iterator[Archive]:
    """`keys` are private ones, for a file that is encrypted."""
    with encryption.opened(path, keys) as file:
        yield Archive(file, path)


def too_new(path: Path) -> CannotRun:
    return CannotRun(f"{path} was made by a newer Casekeep. Upgrade this one, then restore it. Nothing was changed.")
