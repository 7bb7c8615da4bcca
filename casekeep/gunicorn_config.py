"""gunicorn's settings: `gunicorn --config python:casekeep.gunicorn_config --bind ADDRESS`."""

import os

wsgi_app = "casekeep.wsgi:application"
worker_class = "gthread"
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 4))
# Each thread keeps one database connection.
threads = 8
preload_app = True
# Longer than clients keep an idle connection, so that none sends on one just as it closes.
keepalive = 95
graceful_timeout = 5
# Its default place is shared by every installation of one user.
control_socket_disable = True
accesslog = "-"
# The path alone. Query strings and referrers hold search terms, which are content.
access_log_format = '%(t)s %(h)s "%(m)s %(U)s" %(s)s %(B)s %(M)sms'
