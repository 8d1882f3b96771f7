import io
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.transfer.exporting import export_configuration

HELP = "Write the configuration as YAML, without secrets."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help="default: standard output")


def handle(command: BaseCommand, **options: Any) -> None:
    text, name = export_configuration(), options["file"]
    if name == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a redirect on Windows could not hold an emoji
        command.stdout.write(text)
        return
    try:
        Path(name).write_bytes(text.encode())
    except OSError as error:
        raise CommandError(f"Cannot write {name}: {error.strerror}.") from None
