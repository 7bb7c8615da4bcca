import re

from casekeep.config import identity_provider
from tests.support.instance import CHECKOUT

PACKAGES = ("casekeep", "cases", "core", "reconciliation", "retention")
# Agents read these, and the server only mentions them.
THE_CLIENTS = {"CASEKEEP_URL", "CASEKEEP_TOKEN"}


def test_the_table_lists_exactly_the_variables_that_the_source_reads():
    source = "".join(file.read_text() for package in PACKAGES for file in (CHECKOUT / package).rglob("*.py"))
    read = set(re.findall(r"\bCASEKEEP_[A-Z_]+", source)) - THE_CLIENTS
    table = re.findall(r"^\| `(CASEKEEP_[A-Z_]+)", (CHECKOUT / "docs/settings.md").read_text(), re.MULTILINE)
    assert identity_provider.PREFIX in read
    assert sorted(table) == sorted(read)
