from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from agents.management.accounts import find_user
from agents.models.api_key import SCOPES
from agents.services.access import Actor
from agents.services.access.keys import create_key

HELP = "Create an API key and print it. It cannot be shown again."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("username")
    parser.add_argument("--scope", action="append", choices=SCOPES, help="may be repeated; default: run")
    parser.add_argument("--agent", action="append", help="limit the key to this agent; may be repeated")
    parser.add_argument("--days", type=int, help="let it expire after so many days")
    parser.add_argument("--name", default="", help="what the key is for")


def handle(command: BaseCommand, **options: Any) -> None:
    user = find_user(options["username"])
    try:
        expires_at = None if options["days"] is None else timezone.now() + timedelta(days=options["days"])
    except OverflowError:
        raise CommandError("--days is too large. Leave it out for a key that never expires.") from None
    _, secret = create_key(
        Actor(user),
        user,
        name=options["name"][:100],
        scopes=options["scope"] or ["run"],
        agents=options["agent"] or [],
        expires_at=expires_at,
    )
    command.stdout.write(secret)
