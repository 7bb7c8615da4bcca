"""`scripts/compatibility store` runs only at a release, so this keeps it working in between."""

import subprocess
import sys

import pytest

from tests.support.instance import CHECKOUT


@pytest.mark.long
def test_a_new_set_has_the_files_of_the_stored_ones(tmp_path):
    folder = CHECKOUT / "tests/compatibility"
    subprocess.run([sys.executable, folder / "making.py", tmp_path / "set"], cwd=CHECKOUT, check=True)
    stored = {file.name for file in folder.glob("stored/*/*")}
    assert {file.name for file in (tmp_path / "set").iterdir()} == stored
