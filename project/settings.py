"""Settings of the standalone site, from the environment or a `.env` file in the current directory."""

from pathlib import Path

import django
from django.core.exceptions import ImproperlyConfigured

from . import environment as env

env.load_file(Path(env.text("STEWARD_ENV_FILE", ".env")))

STEWARD_HOME = env.home("STEWARD_HOME")
STEWARD = {
    "REDIS_URL": env.redis_url("REDIS_URL"),
    "LEASE_SECONDS": env.positive("STEWARD_LEASE_SECONDS", float, 30),
    "ENCRYPTION_KEYS": env.items("STEWARD_ENCRYPTION_KEYS"),
    "HTTP_ALLOWED_HOSTS": env.items("STEWARD_HTTP_ALLOWED_HOSTS"),
    "COMMANDS": {"serve": f"{__package__}.serve"},
    **env.json_object("STEWARD_SETTINGS"),
}

DEBUG = env.flag("STEWARD_DEBUG")
SECRET_KEY = env.text("SECRET_KEY") or env.stored_secret(STEWARD_HOME / "secret_key")
SECRET_KEY_FALLBACKS = env.items("SECRET_KEY_FALLBACKS")
ALLOWED_HOSTS = env.items("ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]")
CSRF_TRUSTED_ORIGINS = env.items("CSRF_TRUSTED_ORIGINS")
# Mail is optional, so printing it is no reason for `check --deploy` to fail.
SILENCED_SYSTEM_CHECKS = ["mail.E001"]

if env.flag("STEWARD_HTTPS"):
    # A proxy in front ends TLS, and must set this header on every request.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Binding subdomains and browsers' preload lists to HTTPS is for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS += ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "agents.admin_site.GroupedAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "tools",
    "agents",
]
INSTALLED_APPS = list(dict.fromkeys([*INSTALLED_APPS, *env.items("STEWARD_APPS")]))

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
ROOT_URLCONF = f"{__package__}.urls"
WSGI_APPLICATION = f"{__package__}.wsgi.application"

DATABASES = {"default": env.database("DATABASE_URL", STEWARD_HOME / "db.sqlite3")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    # Files, so that all processes on a machine share the counts and logging in never depends on Redis.
    "logins": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": STEWARD_HOME / "logins",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    },
}

LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]

STATIC_URL = "/static/"
# No URL leads here: the app's own views check who may have a file.
MEDIA_ROOT = STEWARD_HOME / "uploads"
# Room for a 20 MB file as base64 inside JSON. Multipart files are spooled to disk and not counted.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024

# With several, each request gets the one that its browser prefers, or else the first.
if _languages := env.languages("STEWARD_LANGUAGES"):
    LANGUAGE_CODE, LANGUAGES = _languages[0][0], _languages
    MIDDLEWARE.insert(2, "django.middleware.locale.LocaleMiddleware")
TIME_ZONE = env.time_zone("TIME_ZONE")
globals().update(env.email("EMAIL_URL"))
# They get the budget warnings. Before Django 6 an entry is a pair of name and address.
ADMINS = [
    address if django.VERSION >= (6,) else (address, address) for address in env.items("STEWARD_ADMINS")
]
DEFAULT_FROM_EMAIL = SERVER_EMAIL = env.text("DEFAULT_FROM_EMAIL", "steward@localhost")

if _signals := env.otlp_signals():
    try:
        from . import telemetry
    except ImportError:
        raise ImproperlyConfigured(
            "OTEL_EXPORTER_OTLP_ENDPOINT needs an extra: pip install 'django-steward[telemetry]'. "
            "To send nothing, set OTEL_SDK_DISABLED=true."
        ) from None
    telemetry.start(_signals)
    STEWARD.setdefault("TELEMETRY", True)
    MIDDLEWARE.insert(0, f"{__package__}.telemetry.middleware")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"run_id": {"()": "agents.logs.RunIdFilter"}},
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s run=%(run_id)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["run_id"]}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # Without Django's own handlers, which would print each line twice under DEBUG.
        "django": {"handlers": [], "level": "WARNING"},
        "steward": {"level": env.text("STEWARD_LOG_LEVEL", "WARNING").upper()},
    },
}

CELERY_BROKER_URL = STEWARD["REDIS_URL"] or "memory://"
# A run mostly waits for a model, and a thread waits for a fraction of a process's memory.
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = env.positive("STEWARD_WORKER_CONCURRENCY", int, 200)
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_BACKEND_THREAD_SAFE = True  # there is none, and Celery would set one up in each thread
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A run is saved before its message is sent, and the sweep finds it. So a request need not wait for Redis.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "max_retries": 0,
    "socket_connect_timeout": 2,
    "socket_timeout": 5,
    "socket_keepalive": True,
    # Leases recover lost work. With emulated acknowledgements a worker exits if Redis restarts mid-task.
    "ack_emulation": False,
}
