"""System checks. Those that read the database run with `migrate` and `check --database default`."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.db import DatabaseError, connection

from agents.conf import Settings, conf
from agents.definitions import catalog
from agents.engine import celery_app


@checks.register("steward")
def check_installation(**_: Any) -> list[checks.CheckMessage]:
    return [*_settings(), *_database(), *_broker()]


@checks.register("steward", checks.Tags.database)
def check_shadowed_agents(databases: Any = None, **_: Any) -> list[checks.CheckMessage]:
    try:
        names = catalog.shadowed() if databases and not connection.in_atomic_block else []
    except DatabaseError:  # not migrated yet
        return []
    hint = "Rename or delete the one in the admin."
    return [
        checks.Warning(f"The code agent {n!r} hides the admin's.", hint, id="steward.W003") for n in names
    ]


SWITCHED_OFF = [("PROVIDER_WAIT_SECONDS", 0), ("MAIL_CUSTOMERS_AFTER_SECONDS", None)]


def _settings() -> Iterator[checks.CheckMessage]:
    if not apps.is_installed("tools"):
        yield checks.Error(
            "Steward needs both its apps.", "Add 'tools' to INSTALLED_APPS.", id="steward.E001"
        )
    known = [name for name in dir(Settings) if name.isupper()]
    for name, value in getattr(settings, "STEWARD", {}).items():
        default = getattr(Settings, name, None)
        if name not in known:
            hint = f"The keys are: {', '.join(known)}."
            yield checks.Warning(f"STEWARD has an unknown key, {name!r}.", hint, id="steward.W001")
        elif value == default or (name, value) in SWITCHED_OFF:
            continue
        elif type(default) in (int, float) and not (isinstance(value, int | float) and value > 0):
            hint = f"The default is {default}."
            yield checks.Error(f"STEWARD[{name!r}] must be a positive number.", hint, id="steward.E002")
        elif name == "RESERVED_SHARE" and value >= 0.5:
            hint = f"It is a part of each pool, and the default is {default}."
            yield checks.Error("STEWARD['RESERVED_SHARE'] must be below 0.5.", hint, id="steward.E002")
        elif name == "TOOL_CONNECTIONS" and not (value is None or (isinstance(value, int) and value > 0)):
            hint = "Leave it out to follow the size of the pool."
            yield checks.Error(
                "STEWARD['TOOL_CONNECTIONS'] must be a positive number.", hint, id="steward.E002"
            )
        elif isinstance(default, tuple) and isinstance(value, str):
            hint = "Put the value in square brackets."
            yield checks.Error(f"STEWARD[{name!r}] must be a list.", hint, id="steward.E002")


def _broker() -> Iterator[checks.CheckMessage]:
    if not conf.REDIS_URL:
        return
    celery = celery_app().conf
    url = str(celery.broker_url)
    if url.startswith("rediss:") and "ssl_" not in url.partition("?")[2] and not celery.broker_use_ssl:
        hint = "Add ?ssl_cert_reqs=required to CELERY_BROKER_URL."
        yield checks.Warning("Celery does not check its broker's certificate.", hint, id="steward.W005")


def _database() -> Iterator[checks.CheckMessage]:
    mode = connection.settings_dict["OPTIONS"].get("transaction_mode") or ""
    if connection.vendor == "sqlite" and mode.upper() not in ("IMMEDIATE", "EXCLUSIVE"):
        yield checks.Warning(
            "Parallel runs on this SQLite database will fail with 'database is locked'.",
            "Add to its OPTIONS: 'transaction_mode': 'IMMEDIATE', 'timeout': 30, and "
            "'init_command': 'PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL'.",
            id="steward.W002",
        )
    if connection.vendor == "postgresql" and connection.Database.__name__ != "psycopg":  # type: ignore[attr-defined]
        yield checks.Warning(
            "With psycopg2, a write that commits as the connection breaks may be logged as failed.",
            "Install psycopg 3, as the extra `postgres` does.",
            id="steward.W004",
        )
    if connection.vendor not in ("sqlite", "postgresql"):
        hint = "Steward's guarantees rest on partial unique indexes and on how these two lock."
        yield checks.Error("Steward needs PostgreSQL or SQLite.", hint, id="steward.E003")
