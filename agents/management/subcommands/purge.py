from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from agents.conf import conf
from agents.retention.purging import purge

HELP = "Remove the payloads and conversations that are older than their retention periods."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only count what is due")


def handle(command: BaseCommand, **options: Any) -> None:
    if conf.KEEP_PAYLOADS_DAYS is None and conf.KEEP_CONVERSATIONS_DAYS is None:
        command.stdout.write("Nothing expires: set KEEP_PAYLOADS_DAYS or KEEP_CONVERSATIONS_DAYS in STEWARD.")
    counts = purge(dry_run=options["dry_run"])
    command.stdout.write("Due, and left as it is:" if options["dry_run"] else "Removed:")
    for what, count in counts.items():
        command.stdout.write(f"  {what}: {count}")
