"""The folder that holds all of an installation's state."""

import hashlib
import os
import re
import secrets
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from casekeep.operations.embedded import locks
from casekeep.operations.embedded.errors import CannotRun

# A socket's path ends at about 100 bytes, and clients read commas and the like as syntax.
FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,75}")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        chosen = os.environ.get("CASEKEEP_HOME") or platformdirs.user_data_dir("casekeep")
        return cls(Path(chosen).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.path / "postgres"

    @property
    def key_file(self) -> Path:
        return self.path / "secret_key"

    @property
    def roster(self) -> Path:
        """The processes that `start` is running. There is no such file once it has stopped."""
        return self.path / "run" / "children.json"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error.strerror or "it cannot be made") from error
        if not os.access(self.path, os.R_OK | os.W_OK | os.X_OK):
            raise self._unusable("you may not write to it")

    def folder(self, name: str) -> Path:
        """A private subfolder, made when missing."""
        self.create()
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def lock(self, name: str) -> Path:
        return self.folder("run") / f"{name}.lock"

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def secret_key(self) -> str:
        """The installation's secret, generated on first use."""
        file = self.key_file
        with locks.exclusive(self.lock("secret")):
            if file.exists() and (key := file.read_text().strip()):
                return key
            if self.database.exists():
                # A new key would silently miss every keyed hash: refusals, repeats, subjects.
                raise CannotRun(
                    f"The data in {self.path} was written under a secret key that is missing. "
                    f"Set CASEKEEP_SECRET_KEY to it, or put it back in {file}."
                )
            key = secrets.token_urlsafe(48)
            with locks.opened(file) as descriptor:
                os.write(descriptor, f"{key}\n".encode())
                os.fsync(descriptor)
            return key

    @property
    def short_path(self) -> Path:
        """The name under which clients reach the sockets in the home; see `link_short_path`."""
        if FIT_FOR_SOCKETS.fullmatch(str(self.path)):
            return self.path
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:24]
        # Not TMPDIR, which may be long itself, and differ between two commands.
        return Path(f"/tmp/casekeep-{os.geteuid()}") / digest

    def link_short_path(self) -> None:
        link = self.short_path
        if link == self.path:
            return
        link.parent.mkdir(mode=0o700, exist_ok=True)
        found = link.parent.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise CannotRun(
                f"{link.parent} is not a private folder of yours. "
                "Remove it, or set CASEKEEP_HOME to a short path without spaces."
            )
        with suppress(FileExistsError):
            link.symlink_to(self.path)

    def _unusable(self, reason: str) -> CannotRun:
        return CannotRun(f"Cannot keep data in {self.path} ({reason}). Set CASEKEEP_HOME to a folder of yours.")
