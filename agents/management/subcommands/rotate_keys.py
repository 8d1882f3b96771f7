from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.conf import conf
from agents.services.site import stored_secrets
from tools.secrets import SecretUnreadable

HELP = "Encrypt every stored secret with the newest key, so that older keys can be dropped."


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def handle(command: BaseCommand, **options: Any) -> None:
    count, unreadable = stored_secrets.rotate()
    key = "the first of ENCRYPTION_KEYS" if conf.ENCRYPTION_KEYS else "SECRET_KEY"
    command.stdout.write(f"Secrets now encrypted with {key}: {count}.")
    if unreadable:
        lines = [f"  {stored}" for stored in unreadable]
        raise CommandError("\n".join(["These were left as they are:", *lines, str(SecretUnreadable())]))
