"""Compiling the TypeScript client for the tests. `scripts/check` checks its types, so this only strips them."""

import fcntl
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "client-ts"


def compiled(name):
    """The JavaScript for a file of `client-ts/test`. Workers take turns, so only the first one compiles."""
    compiler, stamp = PACKAGE / "node_modules/.bin/tsc", PACKAGE / "dist/.compiled"
    assert compiler.exists(), "Run scripts/node-packages first."
    with (PACKAGE / "tsconfig.json").open() as settings:
        fcntl.flock(settings, fcntl.LOCK_EX)
        sources = [path for folder in ("src", "test", "examples") for path in (PACKAGE / folder).rglob("*.ts")]
        if not stamp.exists() or any(path.stat().st_mtime > stamp.stat().st_mtime for path in sources):
            subprocess.run([compiler, "--noCheck", "--noResolve", "--declaration", "false"], cwd=PACKAGE, check=True)
            stamp.touch()
    return PACKAGE / "dist/test" / f"{name}.js"
