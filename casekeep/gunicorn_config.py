"""gunicorn's settings: `gunicorn --config python:casekeep.gunicorn_config --bind ADDRESS`."""

import os
import shutil
import tempfile
from typing import Any

from gunicorn.glogging import Logger

from casekeep.config import production
from casekeep.operations.monitoring import logs

# Here, gunicorn prints the message alone. From Django's settings it would come with a traceback.
production.require_safe_settings()


class ContentFreeLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in self.error_log.handlers:
            handler.setFormatter(logs.FORMATTERS[production.log_format()]())


wsgi_app = "casekeep.wsgi:application"
worker_class = "casekeep.operations.web_worker.Worker"
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4))
# Each thread keeps one database connection.
threads = 8
preload_app = True
# Room for the longest look-up, whatever its script, and for that address as a Referer.
limit_request_line = limit_request_field_size = 64 * 1024
# Longer than clients keep an idle connection, so that none sends on one just as it closes.
keepalive = 95
graceful_timeout = 5
# Its default place is shared by every installation of one user.
control_socket_disable = True
logger_class = ContentFreeLogger
# In JSON, Casekeep logs each request itself.
accesslog = "-" if production.log_format() == "text" else None
# The path alone. Query strings and referrers hold search terms, which are content.
access_log_format = '%(t)s %(h)s "%(m)s %(U)s" %(s)s %(B)s %(M)sms %({x-request-id}o)s'

if production.is_on():
    # gunicorn would believe any caller on loopback. CASEKEEP_TRUSTED_PROXIES alone decides.
    secure_scheme_headers: dict[str, str] = {}

if os.environ.get("CASEKEEP_METRICS_TOKEN"):
    # New at each start, and this server's own, so that no other's requests are counted with its.
    _counts = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="casekeep-metrics-")

    def on_exit(server: Any) -> None:
        shutil.rmtree(_counts, ignore_errors=True)
