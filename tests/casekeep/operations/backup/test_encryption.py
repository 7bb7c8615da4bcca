import errno
import io
import random
import tracemalloc
import zipfile

import pyrage
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from casekeep.operations.backup import encryption
from casekeep.operations.backup.encryption import KeyPair
from casekeep.operations.embedded.errors import CannotRun
from cases.models import Case, Freeze


def run(*arguments):
    call_command(*arguments, stdout=(printed := io.StringIO()), stderr=io.StringIO())
    return printed.getvalue().strip()


def test_each_recipient_can_restore_and_any_other_key_changes_nothing(world, settings, tmp_path):
    settings.RESTORED_KEYS = tmp_path / "restored"
    first, second, other, file, cut = (tmp_path / name for name in ("first", "second", "other", "backup", "cut"))
    public = {key: run("make_backup_key", key) for key in (first, second, other)}
    settings.BACKUP_RECIPIENTS = [public[first], public[second]]
    case = world.open()
    assert "is encrypted" in run("backup", file)
    world.open()
    cut.write_bytes(file.read_bytes()[:-1])
    (tmp_path / "public").write_text(public[first])

    for arguments, message in [
        ([file], "is encrypted. Give its private key with --key"),
        ([file, "--key", other], f"wrong key: .* not encrypted to {public[other]}"),
        ([file, "--key", tmp_path / "public"], "is not a private key"),
        ([file, "--key", file], "is not a private key"),
        ([cut, "--key", first], "is damaged"),
    ]:
        for command in ("restore", "check_backup"):
            with pytest.raises(CannotRun, match=message):
                run(command, *arguments)
    assert (Case.objects.count(), Freeze.objects.count()) == (2, 0)

    inside = pyrage.decrypt(file.read_bytes(), [pyrage.x25519.Identity.from_str(*encryption.read_keys(first))])
    assert b'"version": 1' in zipfile.ZipFile(io.BytesIO(inside)).read("manifest.json")
    run("restore", file, "--key", second)
    assert str(Case.objects.get().pk) == case.id


def test_a_private_key_is_kept_private_and_never_replaced(tmp_path):
    run("make_backup_key", key := tmp_path / "key")
    (private,) = encryption.read_keys(key)
    with pytest.raises(CommandError, match="already exists"):
        run("make_backup_key", key)
    with pytest.raises(CannotRun, match="is a private key"):
        run("backup", key)
    assert (encryption.read_keys(key), key.stat().st_mode & 0o777) == ([private], 0o600)
    with pytest.raises(ImproperlyConfigured, match="--recipient takes public keys") as refusal:
        run("backup", tmp_path / "backup", "--recipient", private)
    assert private not in str(refusal.value)
    with pytest.raises(CommandError, match="--recipient is empty"):
        run("backup", tmp_path / "backup", "--recipient", "")


def test_a_large_file_is_streamed_and_reaches_no_disk_as_plaintext(tmp_path, monkeypatch):
    pair, path, spool, chunk = KeyPair.generate(), tmp_path / "file", tmp_path / "spool", b"walrus " * 10_000
    monkeypatch.setattr(encryption.tempfile, "TemporaryFile", lambda dir: spool.open("w+b"))
    tracemalloc.start()
    try:
        with path.open("wb") as file, encryption.encrypting(file, [pair.public]) as stream:
            stream.writelines([chunk] * 100)
        with encryption.opened(path, [pair.private]) as plaintext:
            for offset in random.Random(1).sample(range(99 * len(chunk)), 50):
                plaintext.seek(offset)
                assert plaintext.read(9000) == chunk[offset % 7 :][:9000]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < spool.stat().st_size / 4
    assert b"walrus " not in path.read_bytes() + spool.read_bytes()


@pytest.mark.parametrize("size", [10, 1_000_000], ids=["at the last write", "part-way"])
def test_a_full_disk_fails_the_backup(size):
    class FullDisk:
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with (
        pytest.raises(OSError, match="No space"),
        encryption.encrypting(FullDisk(), [KeyPair.generate().public]) as stream,
    ):
        stream.write(bytes(size))
