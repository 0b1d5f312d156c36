"""Everything an operator can set comes from the environment; docs/running.md lists it."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from csp.constants import NONE, SELF
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from ironbrain import keys
from ironbrain.accounts.oauth.config import oauth2_settings

env = environ.Env()
PACKAGE_DIR = Path(__file__).resolve().parent

# Storage

DATA_DIR = Path(env.str("IRONBRAIN_DATA_DIR", "") or platformdirs.user_data_dir("ironbrain")).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
_database_file = DATA_DIR / "ironbrain.sqlite3"

SECRET_KEY = keys.SIGNING.load(DATA_DIR, database=_database_file)
SEALING_KEYS = keys.load_sealing_keys(DATA_DIR, database=_database_file)


def _number(name: str, default: int) -> int:
    if not (given := env.str(name, "").strip() or str(default)).isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {given}")
    return int(given)


def _sqlite(path: Path, *, synchronous: str) -> dict[str, Any]:
    pragmas = f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}; PRAGMA secure_delete=ON"
    return {
        "ENGINE": "ironbrain.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": pragmas,
        },
        "TEST": {"NAME": path.with_stem(f"test-{path.stem}"), "DEPENDENCIES": []},
    }


INDEX_APPS = ["mailindex"]
if _database_url := env.str("DATABASE_URL", ""):
    if urlsplit(_database_url).scheme not in env.POSTGRES_FAMILY:
        raise ImproperlyConfigured("DATABASE_URL must begin with postgres://. For SQLite, leave it out.")
    _kept_open = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    DATABASES = {"default": env.db_url_config(_database_url, engine="ironbrain.postgres") | _kept_open}
else:
    DATABASES = {
        # FULL: if a power cut took back the record that a mail was handed over, it would be sent again.
        "default": _sqlite(_database_file, synchronous="FULL"),
        "index": _sqlite(DATA_DIR / "index.sqlite3", synchronous="NORMAL"),
    }
    DATABASE_ROUTERS = ["ironbrain.sqlite.router.IndexRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
REDIS_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 5}
_memory_cache = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 10_000}}
_redis_cache = {
    "BACKEND": "django.core.cache.backends.redis.RedisCache",
    "LOCATION": REDIS_URL,
    "OPTIONS": REDIS_TIMEOUTS,
}
CACHES = {"default": _redis_cache if REDIS_URL else _memory_cache, "local": _memory_cache}

# Background work. Job state lives in our tables, so the broker may lose a message.

if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = REDIS_TIMEOUTS
else:
    CELERY_BROKER_TRANSPORT = "ironbrain.server.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"path": str(DATA_DIR / "broker.sqlite3")}
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1}
CELERY_TASK_DEFAULT_QUEUE = "background"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE_FILENAME = str(DATA_DIR / "schedule")

# Addresses

PUBLIC_URL = (env.str("IRONBRAIN_PUBLIC_URL", "") or f"http://localhost:{env.int('IRONBRAIN_PORT', 8000)}").rstrip("/")
_public = urlsplit(PUBLIC_URL.lower())
if _public.scheme not in ("http", "https") or not _public.hostname or _public.path or _public.query:
    raise ImproperlyConfigured(f"IRONBRAIN_PUBLIC_URL must look like https://ironbrain.example.org, not {PUBLIC_URL}")
PUBLIC_URL = _public.geturl().removesuffix(":443" if _public.scheme == "https" else ":80")
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [
    f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname,
    *LOOPBACK_HOSTS,
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if _public.scheme == "https":
    # The proxy redirects to HTTPS: here that would shut out loopback. The host's subdomains are not ours to bind to
    # HSTS, which its preload list would demand. OAuth redirects to http are for loopback only (RFC 8252).
    SILENCED_SYSTEM_CHECKS = ["security.W008", "security.W005", "security.W021", "oauth2_provider.W008"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 180 * 24 * 3600

# Without it, everyone behind the proxy would share one allowance of sign-in attempts.
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("IRONBRAIN_PROXIES", int(_public.scheme == "https"))

PRIVATE_HOSTS = [host.strip() for host in env.list("IRONBRAIN_PRIVATE_HOSTS", default=[]) if host.strip()]

# Google and Microsoft accounts connect by OAuth, with a client that the operator has registered there.
OAUTH_CLIENTS = {
    provider: {key: env.str(f"IRONBRAIN_{provider}_{key}".upper(), "") for key in ("client_id", "client_secret")}
    for provider in ("google", "microsoft")
}
MICROSOFT_TENANT = env.str("IRONBRAIN_MICROSOFT_TENANT", "common")

# Limits

RATE_LIMIT = _number("IRONBRAIN_RATE_LIMIT", 600)
MAX_PENDING = _number("IRONBRAIN_MAX_PENDING", 200)
WEB_THREADS = _number("IRONBRAIN_WEB_THREADS", 16)
RETENTION_DAYS = _number("IRONBRAIN_RETENTION_DAYS", 0)
if 0 < RETENTION_DAYS < 7:
    raise ImproperlyConfigured("IRONBRAIN_RETENTION_DAYS must be 0, or at least the 7 in which duplicates are noticed")
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2000

# The application

INSTALLED_APPS = [
    "mcpserver",  # Routes are tried in this order.
    "ironbrain.accounts",
    "oauth2_provider",
    "ironbrain.accounts.oauth",
    "ironbrain.accounts.providers",
    "ironbrain.events",
    "ironbrain.catalog",
    "ironbrain.api",
    "ironbrain.server",
    "outbox",
    "outbox.notices",
    "outbox.integrations.mail",
    "outbox.integrations.mail.index",
    "outbox.integrations.calendars",
    "outbox.integrations.connectors",
    "outbox.integrations.webhooks",
    "outbox.integrations.inboxes",
    "outbox.integrations.iserv",
    "outbox.demo",
    "ironbrain.accounts.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
]
MIDDLEWARE = [
    "ironbrain.server.logs.request_id",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "ironbrain.api.shortcut.skip_page_middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "ironbrain.accounts.middleware.person_locale",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "ironbrain.accounts.middleware.second_factor",
]
ROOT_URLCONF = "ironbrain.urls"
CATALOG_GATE = "outbox.gate.guard_read"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
}
OAUTH2_PROVIDER = oauth2_settings(PUBLIC_URL)

# People

AUTH_USER_MODEL = "accounts.Person"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_HASHERS = [*global_settings.PASSWORD_HASHERS, "ironbrain.accounts.oauth.hashers.RandomSecretHasher"]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/outbox"
ACCOUNT_ADAPTER = "ironbrain.accounts.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password"]
MFA_ADAPTER = "ironbrain.accounts.adapters.SecondFactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_TOLERANCE = 1  # A code that changed while it was typed still counts.
MFA_TOTP_ISSUER = "Ironbrain"
SESSION_SERIALIZER = "ironbrain.accounts.sealing.SealedSerializer"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"

# The server through which people are told by mail. It never carries a key.
NOTICE_SMTP_URL = env.str("IRONBRAIN_SMTP_URL", "").strip()
NOTICE_SMTP_USER = env.str("IRONBRAIN_SMTP_USER", "")
NOTICE_SMTP_PASSWORD = env.str("IRONBRAIN_SMTP_PASSWORD", "")
NOTICE_FROM = env.str("IRONBRAIN_SMTP_FROM", "").strip() or NOTICE_SMTP_USER

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The first is where the wheel puts them, the second where they are in a checkout.
        "DIRS": [
            PACKAGE_DIR / "templates" if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent / "templates"
        ],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {"ui": "ironbrain.ui", "stored_text": "ironbrain.stored_text"},
        },
    }
]
FORM_RENDERER = "ironbrain.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE_DIR / "static"]
WHITENOISE_USE_FINDERS = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("de", "Deutsch")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
TIME_ZONE = "UTC"

# Watching it run

METRICS_TOKEN = env.str("IRONBRAIN_METRICS_TOKEN", "").strip()
if (_level := env.str("IRONBRAIN_LOG_LEVEL", "").strip().upper() or "WARNING") not in ("WARNING", "INFO", "DEBUG"):
    raise ImproperlyConfigured(f"IRONBRAIN_LOG_LEVEL must be warning, info or debug, not {_level}")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"class": "ironbrain.server.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Below this level, libraries log what they send and receive.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "kombu.transport.virtual.base": {"level": "ERROR"},  # It warns when a stopping worker hands a task back.
        **{package: {"level": _level} for package in ("ironbrain", "outbox", "mcpserver")},
    },
}
