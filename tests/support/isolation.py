"""Keeps the developer's configuration away from the tests and the processes that they start."""

import os

_SITE = (
    "ALLOWED_HOSTS",
    "CELERY_",
    "CSRF_TRUSTED_ORIGINS",
    "DATABASE_URL",
    "DEFAULT_FROM_EMAIL",
    "DJANGO_SUPERUSER_",
    "EMAIL_URL",
    "FORWARDED_ALLOW_IPS",
    "OPENAI_",
    "OTEL_",
    "REDIS_URL",
    "SECRET_KEY",
    "STEWARD_",
    "TIME_ZONE",
)
_OPT_IN = ("STEWARD_TEST_", "STEWARD_LIVE_")


def site_variables():
    """The names in the environment that would configure a site."""
    return [name for name in os.environ if name.startswith(_SITE) and not name.startswith(_OPT_IN)]


def clean_environment(**variables):
    """The environment for a process that is configured by `variables` alone."""
    unwanted = {*site_variables(), "DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE"}
    kept = {name: value for name, value in os.environ.items() if name not in unwanted}
    given = {name: str(value) for name, value in variables.items()}
    return {**kept, "STEWARD_ENV_FILE": os.devnull, "PYTHONUNBUFFERED": "1", **given}
