"""The contributors' guide names files that exist, and quotes code that is in them."""

import re

import pytest

from tests.support.instance import CHECKOUT


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "SECURITY.md"])
def test_every_path_and_link_exists(name):
    text = (CHECKOUT / name).read_text()
    paths = re.findall(r"`(\w+(?:/[\w.]+)+)`", text) + re.findall(r"\]\(([^)#]+)", text)
    assert paths
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []


def test_the_example_quotes_the_code_as_it_is():
    text = (CHECKOUT / "CONTRIBUTING.md").read_text()
    quotations = re.findall(r"`([\w/]+\.py)`[^`]*```python\n(.*?)```", text, re.DOTALL)
    assert len(quotations) == text.count("```python")
    for path, code in quotations:
        assert " ".join(code.split()) in " ".join((CHECKOUT / path).read_text().split()), path
