import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.transfer.document import MAX_BYTES, BadFile
from agents.transfer.importing import import_configuration

HELP = "Create and update the configuration from a YAML or JSON file."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="or - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="check the file and list what would change")


def handle(command: BaseCommand, **options: Any) -> None:
    try:
        changes = import_configuration(_read(options["file"]), dry_run=options["dry_run"])
    except BadFile as error:
        raise CommandError(f"Nothing was imported.\n{error}") from None
    command.stdout.write("\n".join(changes or ["No changes."]))
    if options["dry_run"]:
        command.stdout.write("This was a dry run: nothing was saved.")


def _read(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with Path(name).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
