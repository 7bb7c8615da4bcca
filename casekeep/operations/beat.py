"""Celery's beat, without the apps. It sends only the names of jobs, and loading them would be most of its cost."""

from celery.apps import beat
from django.conf import settings
from django.utils.log import configure_logging


class Beat(beat.Beat):
    def init_loader(self) -> None:
        configure_logging(settings.LOGGING_CONFIG, settings.LOGGING)
