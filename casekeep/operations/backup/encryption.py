"""Encrypting backups in the age format, and opening them. Both stream, and neither writes plaintext to a disk."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pyrage
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from django.conf import settings
from pyrage import x25519

from casekeep.operations.embedded.errors import CannotRun

# How an age file starts, in its binary form and its armored one.
SIGNATURES = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE")
MAX_KEY_FILE_BYTES = 1 << 16
AES_BLOCK = 16


@dataclass(frozen=True)
class KeyPair:
    public: str
    private: str = field(repr=False)

    @classmethod
    def generate(cls) -> "KeyPair":
        identity = x25519.Identity.generate()
        return cls(public=str(identity.to_public()), private=str(identity))


def read_keys(path: Path | None) -> list[str]:
    """The private keys in a file that `make_backup_key` or `age-keygen` wrote. With no file, there are none."""
    if path is None:
        return []
    with path.open("rb") as file:
        lines = [line.strip() for line in file.read(MAX_KEY_FILE_BYTES).decode(errors="replace").splitlines()]
    with suppress(pyrage.IdentityError):
        if keys := [str(x25519.Identity.from_str(line)) for line in lines if line and not line.startswith("#")]:
            return keys
    raise CannotRun(
        f"{path} is not a private key. Give --key the file whose last line starts with AGE-SECRET-KEY-1. "
        "Nothing was changed."
    )


def holds_private_key(path: Path) -> bool:
    try:
        return bool(read_keys(path))
    except (CannotRun, PermissionError):
        return False


@contextmanager
def encrypting(file: IO[bytes], recipients: Sequence[str]) -> Iterator[IO[bytes]]:
    """Yield a stream whose bytes reach `file` encrypted. pyrage only pulls, so it reads a pipe in another thread."""
    public_keys = [x25519.Recipient.from_str(each) for each in recipients]
    read_end, write_end = os.pipe()

    def encrypt() -> None:
        with os.fdopen(read_end, "rb") as plaintext, _Output(file.write) as output:
            pyrage.encrypt_io(plaintext, output, public_keys)

    with ThreadPoolExecutor(1, thread_name_prefix="encryption") as thread:
        encrypted = thread.submit(encrypt)
        try:
            with os.fdopen(write_end, "wb") as stream:
                yield stream
        finally:
            # If that thread failed, its error says more than the broken pipe does.
            encrypted.result()


@contextmanager
def opened(path: Path, keys: Sequence[str]) -> Iterator[IO[bytes]]:
    """Yield a backup's ZIP file, decrypted if need be."""
    with path.open("rb") as file:
        if not file.peek().startswith(SIGNATURES):
            yield file
            return
        if not keys:
            raise CannotRun(f"{path} is encrypted. Give its private key with --key FILE. Nothing was changed.")
        # In the home, since the system's temporary folder may be in memory.
        with tempfile.TemporaryFile(dir=settings.CASEKEEP_HOME) as temporary:
            spool = _Spool(temporary)
            _decrypt(path, file, spool, keys)
            yield io.BufferedReader(spool)


def _decrypt(path: Path, file: IO[bytes], spool: "_Spool", keys: Sequence[str]) -> None:
    with _Output(spool.write) as output:
        try:
            pyrage.decrypt_io(file, output, [x25519.Identity.from_str(key) for key in keys])
        except (pyrage.DecryptError, OSError) as error:
            if "No matching keys" not in str(error):
                raise CannotRun(f"{path} is damaged, and cannot be decrypted. Nothing was changed.") from None
            given = ", ".join(str(x25519.Identity.from_str(key).to_public()) for key in keys)
            raise CannotRun(
                f"That is the wrong key: {path} was not encrypted to {given}. "
                "Give --key the private key of one of its recipients. Nothing was changed."
            ) from None


class _Output:
    """What pyrage writes to. It raises a failed write's error on leaving, since pyrage ignores that of its last."""

    def __init__(self, write: Callable[[bytes], int]) -> None:
        self._write = write
        self._error: BaseException | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._write(data)
        except BaseException as error:
            self._error = error
            raise

    def flush(self) -> None:
        """The file's owner flushes it."""

    def __enter__(self) -> "_Output":
        return self

    def __exit__(self, *raised: object) -> None:
        if self._error:
            raise self._error


class _Spool(io.RawIOBase):
    """A temporary file, encrypted under a key that is only in memory. Reading a ZIP needs seeks, which pyrage lacks.

    Each byte is written once, after age has authenticated it.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._cipher = algorithms.AES(os.urandom(32))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def write(self, data: Any) -> int:
        return self._file.write(self._apply_keystream(self._file.tell(), data))

    def readinto(self, buffer: Any) -> int:
        data = self._apply_keystream(self._file.tell(), self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)

    def _apply_keystream(self, position: int, data: bytes) -> bytes:
        block, skipped = divmod(position, AES_BLOCK)
        keystream = Cipher(self._cipher, modes.CTR(block.to_bytes(AES_BLOCK))).encryptor()
        return keystream.update(bytes(skipped) + data)[skipped:]
