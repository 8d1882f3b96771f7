import pkgutil
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.conf import conf
from agents.errors import StewardError
from agents.feature import features
from agents.management import subcommands


class Command(BaseCommand):
    help = "Run and manage Steward."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.prog = parser.prog.replace("steward steward", "steward")  # as the `steward` program
        # A trailing underscore lets a module stand for a keyword, such as `import`.
        found = pkgutil.iter_modules(subcommands.__path__)
        paths = {
            module.name.rstrip("_").replace("_", "-"): f"{subcommands.__name__}.{module.name}"
            for module in found
        }
        paths |= {name: path for each in features() for name, path in each.commands.items()}
        self.modules = {
            name: import_module(path) for name, path in sorted({**paths, **conf.COMMANDS}.items())
        }
        choices = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
        for name, module in self.modules.items():
            module.add_arguments(choices.add_parser(name, help=module.HELP, description=module.HELP))

    def handle(self, *args: Any, subcommand: str, **options: Any) -> None:
        module = self.modules[subcommand]
        try:
            module.handle(self, **options)
        except StewardError as error:
            raise CommandError(error.message) from None
