"""The system account that PostgreSQL runs as. It refuses to run as root, so root uses an unprivileged one."""

import os
import pwd
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from casekeep.operations.embedded.errors import CannotRun


def borrowed() -> pwd.struct_passwd | None:
    """The account to switch to, or None for an ordinary user, who needs none."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise CannotRun(
        "PostgreSQL cannot run as root, and there is no 'postgres' or 'nobody' account. "
        "Run Casekeep as an ordinary user."
    )


def hand_over(folder: Path) -> None:
    """Give the account ownership of one of our folders, which it may have lost in a copy or a restore."""
    folder.chmod(0o700)
    account = borrowed()
    if account is None or folder.stat().st_uid == account.pw_uid:
        return
    for path in [*folder.rglob("*"), folder]:
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def path_to(folder: Path, descriptor: int) -> str:
    """How a child that inherits `descriptor` names the folder it is open on.

    The borrowed account may be unable to cross the folders above ours, such as root's home. Linux
    resolves a descriptor's link without crossing them, so none of them has to be opened up.
    """
    link = f"/proc/self/fd/{descriptor}"
    return link if borrowed() and Path(link).is_dir() else str(folder)


def launch(
    command: Sequence[str | Path],
    *,
    output: IO[bytes] | int = subprocess.PIPE,
    inherit: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start a PostgreSQL program, out of reach of the terminal's signals and of our secrets."""
    account = borrowed()
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        pass_fds=inherit,
        cwd="/",
        env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
        | {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
        start_new_session=True,
        user=account.pw_uid if account else None,
        group=account.pw_gid if account else None,
        extra_groups=[] if account else None,
    )
