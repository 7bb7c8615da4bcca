"""The test client keeps a copy of the context of each template rendered, and a page has hundreds of small parts."""

import pytest
from django.template import Template

PARTS = ("core/components/", "core/forms/", "django/forms/")


@pytest.fixture(scope="session", autouse=True)
def parts_are_not_recorded(django_test_environment):
    recording = Template._render

    def render(template, context):
        is_part = (template.name or "").startswith(PARTS)
        return template.nodelist.render(context) if is_part else recording(template, context)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Template, "_render", render)
        yield
