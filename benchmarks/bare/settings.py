"""Casekeep's settings, with the bare endpoint served beside its API."""

from casekeep.settings import *  # noqa: F403
from casekeep.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.bare"]
ROOT_URLCONF = "benchmarks.bare.urls"
