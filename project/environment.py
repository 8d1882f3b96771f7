"""Turns environment variables into settings. An empty variable counts as unset."""

import codecs
import json
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django
import environ
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from agents import redis_address

T = TypeVar("T")


def load_file(path: Path) -> None:
    """Add a `.env` file's variables to the environment, which wins where both set one."""
    if path.is_file():
        # Windows editors and PowerShell start a file with a byte order mark.
        wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        environ.Env.read_env(path, encoding="utf-16" if wide else "utf-8-sig")


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def items(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in text(name, default).split(",") if item.strip()]


def parsed(name: str, parse: Callable[[str], T], default: str, expected: str) -> T:
    try:
        return parse(text(name, default))
    except (ValueError, KeyError, OSError, ImproperlyConfigured):
        # The value stays out of the message: an address may hold a password.
        raise ImproperlyConfigured(f"{name} must be {expected}.") from None


def flag(name: str) -> bool:
    words = dict.fromkeys(["1", "true", "yes", "on"], True) | dict.fromkeys(
        ["0", "false", "no", "off"], False
    )
    return parsed(name, lambda value: words[value.lower()], "false", "true or false")


def positive(name: str, kind: Callable[[str], float], default: int) -> float:
    def parse(value: str) -> float:
        if not 0 < kind(value) < float("inf"):
            raise ValueError
        return kind(value)

    return parsed(name, parse, str(default), f"a positive number, such as {default}")


def json_object(name: str) -> dict[str, Any]:
    def parse(value: str) -> dict[str, Any]:
        if not isinstance(result := json.loads(value), dict):
            raise ValueError
        return result

    return parsed(name, parse, "{}", "a JSON object")


def time_zone(name: str) -> str:
    return parsed(name, lambda value: ZoneInfo(value).key, "UTC", "a time zone, such as Europe/Paris")


def languages(name: str) -> list[tuple[str, str]]:
    def named(value: str) -> list[tuple[str, str]]:
        known = dict(global_settings.LANGUAGES)
        return [(code.lower(), known[code.lower()]) for code in items(name)]

    return parsed(name, named, "", "codes of languages that Django knows, such as id,en")


def redis_url(name: str) -> str:
    """In Celery's spelling, which Steward reads too."""
    url = text(name)
    return url and parsed(name, redis_address.for_celery, "", redis_address.expected(url))


def otlp_signals() -> list[str]:
    """Those of TRACES and METRICS that OpenTelemetry's standard variables give a collector for."""
    signals = [
        signal
        for signal in ("TRACES", "METRICS")
        if text(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT", text("OTEL_EXPORTER_OTLP_ENDPOINT"))
        and "otlp" in items(f"OTEL_{signal}_EXPORTER", "otlp")
        and text("OTEL_SDK_DISABLED").lower() != "true"
    ]
    for signal in signals:
        protocol = text(f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL", text("OTEL_EXPORTER_OTLP_PROTOCOL"))
        if protocol not in ("", "http/protobuf"):
            raise ImproperlyConfigured(
                "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, with the collector's HTTP port (usually "
                "4318). To send nothing, set OTEL_SDK_DISABLED=true."
            )
    return signals


def email(name: str) -> dict[str, Any]:
    expected = "an address like smtp+tls://USER:PASSWORD@HOST:587"
    config = parsed(name, environ.Env.email_url_config, "consolemail://", expected)
    given = {key: value for key, value in config.items() if value and key.startswith("EMAIL_")}
    given["EMAIL_TIMEOUT"] = 10
    return {"MAILERS": {"default": _mailer(given)}} if django.VERSION >= (6, 1) else given


def _mailer(given: dict[str, Any]) -> dict[str, Any]:
    """The `EMAIL_` settings as an entry of `MAILERS`, where a backend refuses the options of another."""
    backend, options = given["EMAIL_BACKEND"], {}
    if ".smtp." in backend:
        options = {
            "host": given.get("EMAIL_HOST", "localhost"),
            # Left out, it would be 465 or 587 with TLS, and an address would change its meaning.
            "port": given.get("EMAIL_PORT", 25),
            "username": given.get("EMAIL_HOST_USER"),
            "password": given.get("EMAIL_HOST_PASSWORD"),
            "use_tls": given.get("EMAIL_USE_TLS"),
            "use_ssl": given.get("EMAIL_USE_SSL"),
            "timeout": given["EMAIL_TIMEOUT"],
        }
    elif ".filebased." in backend:
        options = {"file_path": given.get("EMAIL_FILE_PATH")}
    return {"BACKEND": backend, "OPTIONS": options}


def database(name: str, default_file: Path) -> dict[str, Any]:
    def parse(value: str) -> dict[str, Any]:
        scheme = urlsplit(value).scheme
        if scheme in {"postgres", "postgresql"}:
            return _postgresql(environ.Env.db_url_config(value))
        if scheme == "sqlite":
            return _sqlite(environ.Env.db_url_config(value)["NAME"])
        raise ValueError

    if not text(name):
        return _sqlite(str(default_file))
    return parsed(name, parse, "", "an address like postgres://USER:PASSWORD@HOST/NAME or sqlite:////PATH")


def _sqlite(path: str) -> dict[str, Any]:
    options = {
        # A deferred transaction that starts to write fails at once instead of waiting its turn.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}


def _postgresql(config: dict[str, Any]) -> dict[str, Any]:
    pool = {
        "min_size": 1,
        "max_size": positive("STEWARD_DATABASE_CONNECTIONS", int, 10),
        # The pool doubles its pause after each failed attempt. Giving up early and starting afresh
        # keeps the pause short, so that the site is back within seconds of the database.
        "reconnect_timeout": 3,
        "timeout": 15,
    }
    options = {"connect_timeout": 5, "prepare_threshold": 1, **config.get("OPTIONS", {}), "pool": pool}
    if options["prepare_threshold"] == "off":  # for a pooler that cannot keep prepared statements
        options["prepare_threshold"] = None
    return {**config, "ENGINE": f"{__package__}.postgresql", "OPTIONS": options}


def home(name: str) -> Path:
    def make(value: str) -> Path:
        path = Path(value).expanduser().resolve()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    return parsed(name, make, ".steward", "a directory that this user can write to")


def stored_secret(path: Path) -> str:
    """The secret in a file that only its owner can read, generated on first use."""
    if not path.exists():
        # Linking a finished file is atomic, so processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
