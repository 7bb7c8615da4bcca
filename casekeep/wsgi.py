import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from casekeep.operations import memory

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "casekeep.settings")
with memory.loading_code():
    application = get_wsgi_application()
    # Loaded before gunicorn forks, so that its workers share this memory and no first request waits for it.
    import_module(settings.ROOT_URLCONF)
