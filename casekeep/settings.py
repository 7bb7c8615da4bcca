"""Settings, all from the environment. docs/settings.md lists the variables."""

import logging
import os
from importlib.resources import files
from pathlib import Path

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from casekeep.config import backups, identity_provider, production
from casekeep.config.database_url import parse_database_url
from casekeep.config.phone_region import parse_region
from casekeep.operations import memory
from casekeep.operations.embedded import broker
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep.operations.embedded.processes import is_checkout
from casekeep.operations.monitoring import logs

django_stubs_ext.monkeypatch()
memory.collect_sparingly()
env = environ.Env()
production.require_safe_settings()
_home = Home.from_environment()
CASEKEEP_HOME = _home.path
ERASURE_LEDGER = Path(os.environ.get("CASEKEEP_LEDGER") or _home.path / "erasure-ledger.jsonl")
# The secrets that came with restored backups. They count as retired ones.
RESTORED_KEYS = _home.path / "restored_keys.json"
# A wheel carries templates/ and static/ inside this package. In a checkout they are beside it.
_package = Path(__file__).resolve().parent
ASSETS = _package.parent if is_checkout() else _package

DEBUG = False
# Not through `env`, which takes a value that starts with "$" for the name of another variable.
SECRET_KEY = os.environ.get("CASEKEEP_SECRET_KEY") or _home.secret_key()
SECRET_KEY_FALLBACKS = os.environ.get("CASEKEEP_RETIRED_KEYS", "").replace(",", " ").split()
# For how long a process goes by what it last read of the database's keys. With None, it goes by these alone.
KEYRING_SECONDS: float | None = 2
ALLOWED_HOSTS = env.list("CASEKEEP_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
METRICS_TOKEN = os.environ.get("CASEKEEP_METRICS_TOKEN", "")
TRACING = env.bool("CASEKEEP_TRACING", default=False)
TRACE_URL = os.environ.get("CASEKEEP_TRACE_URL", "")
ALIVE_FILE = os.environ.get("CASEKEEP_ALIVE_FILE", "")

EMBEDDED_DATABASE = not os.environ.get("DATABASE_URL")
_database = Cluster(_home).django_settings() if EMBEDDED_DATABASE else parse_database_url(os.environ["DATABASE_URL"])
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True} | _database}
PREPARE_STATEMENTS = env.bool("CASEKEEP_PREPARE_STATEMENTS", default=True)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "core.Actor"
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "casekeep",
    "casekeep.admin_app.Admin",
    "casekeep.dashboard.metrics",
    "core",
    "retention",
    "cases",
    "reconciliation",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "casekeep.dashboard.team",
    "casekeep.dashboard.audits",
    "casekeep.integrations.graphs",
    "casekeep.integrations.subscriptions",
    "casekeep.dashboard.notices",
    "casekeep.dashboard.inbox",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pgtrigger",
    "rest_framework",
]

MIDDLEWARE = [
    "casekeep.operations.monitoring.middleware.observe",
    "casekeep.operations.monitoring.middleware.join_trace",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "core.web.middleware.finish_response",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "casekeep.operations.backup.recovery.catch_up_first",
    "core.api.middleware.serve_endpoints",
    # Only pages go through these.
    "core.web.middleware.reader_timezone",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "core.signin.middleware.require_second_factor",
]

ROOT_URLCONF = "casekeep.urls"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static", ("fonts", str(files("fontpkg_inter") / "files"))]
# Served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "casekeep.dashboard.navigation.context",
                "casekeep.dashboard.status.alerts.context",
                "casekeep.demo.marker.context",
            ]
        },
    }
]
FORM_RENDERER = "core.web.forms.Renderer"
# The policy form has a row of fields for each of up to 500 actions and 500 states.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
FILE_UPLOAD_HANDLERS = ["core.web.uploads.InMemory"]

# Where people reach the site, for links in notices.
PUBLIC_URL = os.environ.get("CASEKEEP_PUBLIC_URL", "").rstrip("/")
# With no mail server, EMAIL_HOST is empty and nothing is attempted.
_mail = env.email_url_config(url) if (url := os.environ.get("CASEKEEP_EMAIL_URL")) else {}
EMAIL_HOST = _mail.get("EMAIL_HOST") or ""
EMAIL_USE_TLS = _mail.get("EMAIL_USE_TLS", False)
EMAIL_USE_SSL = _mail.get("EMAIL_USE_SSL", False)
EMAIL_PORT = _mail.get("EMAIL_PORT") or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_HOST_USER = _mail.get("EMAIL_HOST_USER") or ""
EMAIL_HOST_PASSWORD = _mail.get("EMAIL_HOST_PASSWORD") or ""
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = os.environ.get("CASEKEEP_EMAIL_FROM") or "Casekeep <casekeep@localhost>"

# Where people may have their own notices posted. With none listed, anywhere.
WEBHOOK_HOSTS = os.environ.get("CASEKEEP_WEBHOOK_HOSTS", "").replace(",", " ").split()
# Whether a holder or a notice may have a private address at a host that is not listed there.
PRIVATE_WEBHOOKS = not production.is_on()

IDLE_DAYS = env.int("CASEKEEP_IDLE_DAYS", default=3)
# How long backups are kept, which erasures quote. Casekeep deletes only the scheduled ones.
BACKUP_DAYS = env.int("CASEKEEP_BACKUP_DAYS", default=None)
BACKUP_RECIPIENTS = backups.parse_recipients(
    os.environ.get("CASEKEEP_BACKUP_RECIPIENTS", ""), source="CASEKEEP_BACKUP_RECIPIENTS"
)
BACKUP_SCHEDULE = backups.parse_schedule(os.environ, recipients=BACKUP_RECIPIENTS, days=BACKUP_DAYS)
SCRATCH_DATABASE_URL = os.environ.get("CASEKEEP_SCRATCH_DATABASE_URL", "")
PHONE_REGION = parse_region(os.environ.get("CASEKEEP_PHONE_REGION", ""))

LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator",
        "OPTIONS": {"user_attributes": ["name", "email"]},
    },
]
PASSWORD_RESET_TIMEOUT = 3600
REQUIRE_TOTP = env.bool("CASEKEEP_REQUIRE_TOTP", default=False)
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("CASEKEEP_TRUSTED_PROXIES", default=0)
ACCOUNT_ADAPTER = "core.signin.adapters.Accounts"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if PUBLIC_URL.startswith("https:") else "http"
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_FORMS = {
    "login": "core.signin.forms.SignIn",
    "reauthenticate": "core.signin.forms.ConfirmPassword",
    "reset_password": "core.signin.forms.AskForReset",
    "reset_password_from_key": "core.signin.forms.ChoosePassword",
}
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "core.signin.adapters.ResetKeys"
# An office shares one address, so the limits for an address are looser than allauth's.
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/5m/key", "reset_password": "20/m/ip,3/5m/key"}
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_USER_MODEL_USERNAME_FIELD = "name"
MFA_ADAPTER = "core.signin.adapters.SecondFactors"
MFA_FORMS = {
    "activate_totp": "core.signin.forms.FirstCode",
    "authenticate": "core.signin.forms.EnterCode",
    "reauthenticate": "core.signin.forms.ConfirmCode",
}
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_TOTP_ISSUER = "Casekeep"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "core.signin.company.Company"
# The security policy lets no form lead to another site, so a link starts it.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS = identity_provider.providers(os.environ)
# Only sign-in's counts are cached. A full cache drops live entries, so it is far larger than they need.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "core_cacheentry",
        "KEY_FUNCTION": "core.keys.cache_key",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

if production.is_on() and (_site := production.site()):
    ALLOWED_HOSTS = [*env.list("CASEKEEP_ALLOWED_HOSTS", default=[]), split_domain_port(_site.netloc)[0]]
    CSRF_TRUSTED_ORIGINS = [f"https://{_site.netloc}"]
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _site.netloc
    # Probes and Prometheus call each replica, not the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metricsz)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    if ALLAUTH_TRUSTED_PROXY_COUNT:
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        USE_X_FORWARDED_HOST = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

# A minute, in each web process.
RATE_LIMIT = env.int("CASEKEEP_RATE_LIMIT", default=60_000)
AUTH_FAILURE_LIMIT = env.int("CASEKEEP_AUTH_FAILURE_LIMIT", default=300)

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Casekeep",
    "DESCRIPTION": "The system of record for long-running work done by AI agents.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_SETTINGS": {
        "deepLinking": True,
        "defaultModelsExpandDepth": -1,
        "docExpansion": "none",
        "validatorUrl": None,
    },
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

# A team adds its own with CASEKEEP_CONNECTORS=type=module.Class,...
CONNECTORS = {
    "http": "reconciliation.connectors.http.HttpConnector",
    "stripe": "reconciliation.connectors.stripe.StripeConnector",
    "caldav": "reconciliation.connectors.caldav.CalDavConnector",
    **env.dict("CASEKEEP_CONNECTORS", default={}),
}

# For how long after a web process starts its pages keep quiet about a job that has never run.
FIRST_RUN_GRACE_SECONDS = 30.0

_broker = broker.choose(_home)
CELERY_BROKER_URL = _broker.url
CELERY_BROKER_TRANSPORT = _broker.transport
CELERY_BROKER_TRANSPORT_OPTIONS = _broker.options
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_IGNORE_RESULT = True
# Celery would otherwise connect anew for each run of a job, which costs more than most runs do.
CELERY_DB_REUSE_MAX = 1000

_log_format = production.log_format()
# Each request, and each run of a job that did something. In text, gunicorn writes the access log.
_routine = {"level": "INFO" if _log_format == "json" else "WARNING"}
if _log_format == "json":
    logging.captureWarnings(True)
# With DEBUG off, Django would only mail its errors.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"content_free": {"()": logs.FORMATTERS[_log_format]}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "content_free"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "casekeep": _routine,
        "core.jobs": _routine,
        "django": {"handlers": []},
        # The access log already has every 4xx.
        "django.request": {"level": "ERROR"},
        # Below this they log URLs and headers, which hold content, and Celery's --loglevel lowers the root's level.
        "httpx": {"level": "WARNING"},
        "httpcore": {"level": "WARNING"},
        # Below this they log whole messages.
        "apprise": {"level": "WARNING"},
        "mcp": {"level": "WARNING"},
    },
}
