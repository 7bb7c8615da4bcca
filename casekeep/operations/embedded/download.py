"""Programs from conda-forge, such as PostgreSQL for a machine that has none."""

import asyncio
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.locks import exclusive
from casekeep.operations.embedded.processes import child_environment


def postgres(major: int, home: Home) -> Path:
    remedy = f"Install PostgreSQL {major} with your package manager, or set DATABASE_URL"
    return programs("postgresql", major, home, title="PostgreSQL", remedy=remedy)


def programs(package: str, major: int, home: Home, *, title: str, remedy: str, plugins: Sequence[str] = ()) -> Path:
    """The folder of a package's programs. They are fetched once, and shared by this user's homes."""
    prefix = _cache(home) / "-".join([package, str(major), *plugins])
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    if importlib.util.find_spec("rattler") is None:
        raise CannotRun(
            f"No {title} server was found. {remedy}, or install Casekeep with its 'embedded' extra, which fetches one."
        )
    with exclusive(prefix.parent):
        if not complete.exists():
            sys.stderr.write(f"Fetching {title} {major} from conda-forge into {prefix}\n")
            # Its own process: the installer's native threads must not live on in one that forks.
            result = subprocess.run(
                [sys.executable, "-P", "-m", __name__, prefix, f"{package} {major}.*", *plugins],
                env=child_environment(home),
                capture_output=True,
                text=True,
                umask=0o022,
                check=False,
            )
            if not complete.exists():
                reason = result.stderr.strip().rpartition("\n")[2].strip()
                raise CannotRun(f"{title} could not be fetched ({reason}). {remedy}.")
    return prefix / "bin"


def _cache(home: Home) -> Path:
    # Root's own cache is closed to the account that runs the server.
    is_root = os.geteuid() == 0
    folder = Path("/var/cache/casekeep") if is_root else platformdirs.user_cache_path("casekeep")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)
    except OSError:
        return home.folder("programs")
    return folder


async def _install(wanted: list[str], prefix: Path) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        records = await rattler.solve(
            ["conda-forge"],
            wanted,
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=Path(scratch, "packages"),
            execute_link_scripts=False,
            show_progress=False,
        )
    (prefix / ".complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[2:], Path(sys.argv[1])))
