"""A job asks one statement, built once, which of its steps have work. A test may change what it was built from."""

import pytest
from django.core.signals import setting_changed
from django.dispatch import receiver

from core import jobs


@receiver(setting_changed)
def forget_surveys(**_):
    jobs._survey.cache_clear()


@pytest.fixture(autouse=True)
def surveys_are_built_afresh():
    forget_surveys()
