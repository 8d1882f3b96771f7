import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.transfer.changes import REMOVED
from agents.transfer.document import MAX_BYTES, BadFile
from agents.transfer.importing import import_configuration

HELP = "Create and update the configuration from a YAML or JSON file."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="or - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="check the file and list what would change")
    parser.add_argument("--prune", action="store_true", help="also remove what the file does not name")
    parser.add_argument("--yes", action="store_true", help="with --prune, remove it without asking")


def handle(command: BaseCommand, **options: Any) -> None:
    data, prune, agreed = _read(options["file"]), options["prune"], None
    try:
        if prune and not (options["yes"] or options["dry_run"]):
            agreed = import_configuration(data, dry_run=True, prune=True)
            _confirm(command, [line.removeprefix(REMOVED) for line in agreed if line.startswith(REMOVED)])
        changes = import_configuration(data, dry_run=options["dry_run"], prune=prune, agreed=agreed)
    except BadFile as error:
        raise CommandError(f"Nothing was imported.\n{error}") from None
    command.stdout.write("\n".join(changes or ["No changes."]))
    if options["dry_run"]:
        command.stdout.write("This was a dry run: nothing was saved.")


def _confirm(command: BaseCommand, removals: list[str]) -> None:
    if not removals:
        return
    command.stdout.write("\n ".join(["The file does not name these, so they would be removed:", *removals]))
    if not sys.stdin.isatty():
        raise CommandError("Nothing was imported. To remove them without being asked, add --yes.")
    command.stdout.write("Remove them? [y/N] ", ending="")
    command.stdout.flush()
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was imported.")


def _read(name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with Path(name).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
