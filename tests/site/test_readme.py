"""The README's example, run as it is written."""

import re
import subprocess
import sys

from tests.support.instance import CHECKOUT


def test_the_readmes_example_prints_what_it_says(instance):
    example = re.search(r"<!-- example -->\n```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    said = re.findall(r"^# ([a-z_]+)$", example, re.MULTILINE)
    script = f'casekeep() {{ "{sys.executable}" "{CHECKOUT}/manage.py" "$@"; }}\n{example}'
    env = instance.env | {"CASEKEEP_URL": instance.url}
    ran = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True, check=True)
    assert ran.stdout.splitlines()[-len(said) :] == said == ["valid", "unknown", "effect_unknown", "succeeded"]


def test_every_link_in_the_manual_leads_somewhere():
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
