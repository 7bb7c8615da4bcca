"""Finding PostgreSQL's and Redis's programs on this machine."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from casekeep.operations.embedded import account, download
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home

OLDEST_POSTGRES = 15
DOWNLOADED_POSTGRES = 17
# Where Debian, the PostgreSQL project's RPMs and Homebrew put servers that are not on PATH.
PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
)


def postgres_folder(home: Home) -> Path:
    """The folder of `postgres`, `initdb` and `pg_dump`, in the version that the home's data needs."""
    marker = home.database / "PG_VERSION"
    needed = int(marker.read_text()) if marker.exists() else None
    chosen = os.environ.get("CASEKEEP_POSTGRES_BIN")
    if chosen and chosen != "download":
        if _suits(Path(chosen).resolve(), needed):
            return Path(chosen).resolve()
        raise CannotRun(
            f"CASEKEEP_POSTGRES_BIN is {chosen}, which holds no PostgreSQL "
            f"{needed or f'{OLDEST_POSTGRES} or newer'} that can be run. Correct it or unset it."
        )
    if not chosen:
        for folder in _installed():
            if _suits(folder, needed):
                return folder
    return download.postgres(needed or DOWNLOADED_POSTGRES, home)


def redis_server() -> str | None:
    chosen = os.environ.get("CASEKEEP_REDIS_SERVER") or "redis-server"
    return None if chosen == "none" else shutil.which(chosen)


def _installed() -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    for pattern in PACKAGE_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _suits(folder: Path, needed: int | None) -> bool:
    # Asked as the account that will run it, which may not reach a copy in root's home.
    try:
        output, _ = account.launch([folder / "postgres", "--version"]).communicate()
    except OSError:
        return False
    found = re.search(rb"\(PostgreSQL\) (\d+)", output)
    if found is None:
        return False
    return int(found[1]) == needed if needed else int(found[1]) >= OLDEST_POSTGRES
