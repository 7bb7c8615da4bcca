"""The files of scheduled backups. Their names say all that rotation needs, since a restore puts the database back."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from casekeep.operations.backup import archive

# Files go this much early, so that they have gone by the time that an erasure's certificate gives.
MARGIN = timedelta(minutes=10)


@dataclass(frozen=True, order=True)
class BackupFile:
    made_at: datetime
    verified: bool
    path: Path


@dataclass(frozen=True)
class Folder:
    path: Path
    installation: str

    def files(self) -> list[BackupFile]:
        """This installation's scheduled backups, oldest first. Any other file is someone else's."""
        name = re.compile(rf"casekeep-{self.installation}-(\d{{8}}T\d{{6}}Z)(\.unverified)?\.age")
        found = (name.fullmatch(each.name) for each in (self.path.iterdir() if self.path.exists() else ()))
        return sorted(
            BackupFile(datetime.fromisoformat(each[1]), not each[2], self.path / each[0]) for each in found if each
        )

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Yield where to write a backup, having removed what a killed run left. The caller holds the lock."""
        drafts = self.path / f".casekeep-{self.installation}.partial"
        self.path.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(drafts)
        drafts.mkdir(mode=0o700)
        try:
            yield drafts / "backup.age"
        finally:
            shutil.rmtree(drafts)

    def keep(self, draft: Path, *, made_at: datetime, verified: bool) -> Path:
        """Give a draft its name. It replaces that day's unverified ones, so that retries do not fill the disk."""
        suffix = ".age" if verified else ".unverified.age"
        kept = draft.replace(self.path / f"casekeep-{self.installation}-{made_at:%Y%m%dT%H%M%SZ}{suffix}")
        archive.sync_folder(self.path)
        for each in self.files():
            if each.path != kept and not each.verified and each.made_at.date() == made_at.date():
                each.path.unlink(missing_ok=True)
        return kept

    def expired(self, *, now: datetime, kept_for: timedelta) -> list[BackupFile]:
        """The files whose time is up. The last good one is never among them."""
        files = self.files()
        last_good = max((each for each in files if each.verified), default=None)
        return [each for each in files if each.made_at + kept_for - MARGIN <= now and each != last_good]
