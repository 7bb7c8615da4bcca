"""The manual's tutorials for agent developers, run as they are written, and its links."""

import re
import subprocess
import sys

from tests.support.instance import CHECKOUT


def code_in(tutorial, language):
    text = (CHECKOUT / "docs/tutorials" / tutorial).read_text()
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def printed_by(script, instance, stdin=""):
    script = f'casekeep() {{ "{sys.executable}" "{CHECKOUT}/manage.py" "$@"; }}\n{script}'
    env = instance.env | {"CASEKEEP_URL": instance.url, "PYTHONPATH": str(CHECKOUT / "client")}
    ran = subprocess.run(["sh", "-ec", script], env=env, input=stdin, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


def test_the_incident_tutorial_prints_what_it_says(shared_instance):
    shell, python = (code_in("agent-developer.md", language) for language in ("sh", "python"))
    said = re.findall(r"# -> (.+)", python)
    assert len(said) == python.count("print(") > 0
    assert printed_by(f'{shell}"{sys.executable}" -', shared_instance, python)[-len(said) :] == said


def test_the_refund_tutorial_prints_what_it_says(shared_instance):
    example = code_in("refund.md", "sh")
    said = re.findall(r"^# ([a-z_]+)$", example, re.MULTILINE)
    assert (
        printed_by(example, shared_instance)[-len(said) :]
        == said
        == ["valid", "unknown", "effect_unknown", "succeeded"]
    )


def test_every_link_in_the_manual_leads_somewhere():
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
