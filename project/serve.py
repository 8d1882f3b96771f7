"""`steward serve`: from an empty directory to a running site."""

import asyncio
import errno
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

import uvicorn
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection, connections

from agents.engine import keeper, serve_embedded
from agents.management import long_running
from agents.services.site.setup import prepare_site

from . import allocator, supervisor
from . import environment as env

HELP = "Migrate, set up on first start, and serve the site."
DEMO_APP = "examples.shop"
# An open event stream would otherwise hold up the exit for as long as its run lasts.
SHUTDOWN_SECONDS = 2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: 127.0.0.1")
    parser.add_argument("--no-worker", action="store_true", help="with REDIS_URL, do not start a worker")
    parser.add_argument("--demo", action="store_true", help="add the example shop, with its agents and data")


def handle(
    command: BaseCommand, *, host: str, port: int, no_worker: bool, demo: bool, **options: Any
) -> None:
    if demo and DEMO_APP not in settings.INSTALLED_APPS:
        _restart_with_demo()
    with _bind(host, port) as listener, ExitStack() as cleanup:
        _migrate()
        # At once, since a generated password must be seen even if a later step fails.
        command.stdout.write(_superuser())
        for line in prepare_site():
            command.stdout.write(line)
        if demo:
            call_command("shop_demo")
        connections.close_all()
        server = _server()

        # Uvicorn raises the signal again once it has stopped, and the default action would skip the cleanup.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        if settings.STEWARD["REDIS_URL"] and not no_worker:
            cleanup.enter_context(_worker())
        serve_embedded()
        cleanup.callback(keeper.drain)

        listener.listen(server.config.backlog)
        command.stdout.write(_announce(host, listener.getsockname()[1]))
        command.stdout.flush()
        long_running.prepare()
        server.run(sockets=[listener])


def _restart_with_demo() -> NoReturn:
    if not (find_spec("examples") and find_spec(DEMO_APP)):
        raise CommandError("The example shop is not installed with the package. Run --demo in a checkout.")
    os.environ["STEWARD_APPS"] = ",".join([*env.items("STEWARD_APPS"), DEMO_APP])
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _bind(host: str, port: int) -> socket.socket:
    # Asyncio turns off Nagle's algorithm, which delays small replies, only where TCP is named outright.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is already in use. Choose another with --port.") from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}") from None
    return listener


def _migrate() -> None:
    try:
        if connection.vendor == "postgresql":
            # The pool would only time out, without saying why.
            connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
        connection.ensure_connection()
    except (OperationalError, connection.Database.OperationalError) as error:  # type: ignore[attr-defined]
        raise CommandError(f"Cannot open the database. Check DATABASE_URL.\n{error}") from None
    call_command("migrate", interactive=False, verbosity=0)


def _superuser() -> str:
    """Create the first superuser, and say how to log in."""
    users = get_user_model().objects
    name = env.text("DJANGO_SUPERUSER_USERNAME", "admin")
    if existing := users.filter(is_superuser=True).order_by("pk").first():
        name = existing.get_username()
        manage = "steward manage" if Path(sys.argv[0]).name == "steward" else "manage.py"
        return f"Login: {name} (to set a new password: {manage} changepassword {name})"
    if users.filter(username=name).exists():
        return f"There is no superuser, and the name {name} is taken. Set DJANGO_SUPERUSER_USERNAME."
    given = os.environ.get("DJANGO_SUPERUSER_PASSWORD")
    password = given or secrets.token_urlsafe(15)
    users.create_superuser(name, env.text("DJANGO_SUPERUSER_EMAIL"), password)
    if given:
        return f"Login: {name}, with the password in DJANGO_SUPERUSER_PASSWORD"
    return f"Login: {name}\nPassword: {password}\nThis password is shown only once."


def _server() -> uvicorn.Server:
    config = uvicorn.Config(
        f"{__package__}.asgi:application",
        http="h11",  # httptools would send chunks even to a client of HTTP/1.0, which cannot read them
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        # Without a proxy in front, anyone could name their own address and slip past the login throttle.
        proxy_headers=bool(settings.SECURE_PROXY_SSL_HEADER or env.text("FORWARDED_ALLOW_IPS")),
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    config.load()
    server = uvicorn.Server(config)

    def worth_logging(record: logging.LogRecord) -> bool:
        """Cutting off open streams is a normal part of stopping, and their readers resume."""
        cut_off = bool(record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
        return not (server.should_exit and cut_off)

    logging.getLogger("uvicorn.error").addFilter(worth_logging)
    return server


@contextmanager
def _worker() -> Iterator[None]:
    worker = [sys.executable, "-m", "django", "steward", "worker"]
    # Leaving the block closes the pipe and waits. The separate session keeps Ctrl-C from arriving twice.
    with subprocess.Popen(
        [sys.executable, "-I", supervisor.__file__, *worker],
        stdin=subprocess.PIPE,
        env={**allocator.for_a_worker(), "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    ):
        yield


def _announce(host: str, port: int) -> str:
    everywhere = host in {"0.0.0.0", "::", ""}
    name = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
    if not env.text("ALLOWED_HOSTS"):
        settings.ALLOWED_HOSTS.append(name)
    lines = [f"Chat:  http://{name}:{port}/", f"Admin: http://{name}:{port}/admin/"]
    if everywhere and not env.text("ALLOWED_HOSTS"):
        lines.append("To reach the site from another machine, put the name you use for it in ALLOWED_HOSTS.")
    return "\n".join(lines)
