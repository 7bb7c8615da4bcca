"""The real settings, in a throw-away home of this test process."""

import atexit
import os
import shutil
import tempfile

# Whatever installation the developer's shell points at, the tests never see it.
KEPT = {"CASEKEEP_CORPUS", "CASEKEEP_CHROMIUM", "CASEKEEP_POSTGRES_BIN"}
for name in list(os.environ):
    if name in {"DATABASE_URL", "REDIS_URL"} or (name.startswith("CASEKEEP_") and name not in KEPT):
        del os.environ[name]
os.environ["CASEKEEP_HOME"] = tempfile.mkdtemp(prefix="casekeep-test-")
atexit.register(shutil.rmtree, os.environ["CASEKEEP_HOME"], ignore_errors=True)

from casekeep.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# No worker listens here. Tests call a job themselves, or use the `instance` fixture.
CELERY_BROKER_URL = "memory://localhost/"
CELERY_BROKER_TRANSPORT = None
CELERY_BROKER_TRANSPORT_OPTIONS = {}

# Most tests have no worker, and their pages must not depend on how long the suite has been running.
FIRST_RUN_GRACE_SECONDS = float("inf")
# Otherwise each new test client has every static file listed again, which takes longer than its request.
WHITENOISE_AUTOREFRESH = True
# Both go by the time, so a test's count of queries, or its 401, would depend on the tests before it.
KEYRING_SECONDS = None
AUTH_FAILURE_LIMIT = 0
