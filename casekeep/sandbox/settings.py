"""The real settings, for one process that has no worker and whose database is often replaced."""

from casekeep.settings import *  # noqa: F403

# Wake-ups go unheard. The sandbox runs the jobs itself.
CELERY_BROKER_URL = "memory://localhost/"
CELERY_BROKER_TRANSPORT = None
CELERY_BROKER_TRANSPORT_OPTIONS = {}

# The cached database was made under another run's key.
KEYRING_SECONDS = None
# These count across tests, so one test could use up another's.
RATE_LIMIT = AUTH_FAILURE_LIMIT = 0
# Listing the static files in advance takes longer than most tests.
WHITENOISE_AUTOREFRESH = True
