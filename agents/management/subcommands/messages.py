"""`makemessages` reads only below the current directory, and so never finds an installed package's texts."""

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils.translation import to_locale

HELP = "Write or update a catalogue of Steward's texts, to translate them or to change their wording."
PACKAGES = Path(__file__).parents[3]
SHIPPED = PACKAGES / "agents" / "locale"
EVERYTHING = ["agents", "tools"]
# Whatever has texts that can reach a customer. Some of it has texts for staff too.
FOR_CUSTOMERS = """
    agents/accounting/budgets.py agents/api/replies.py agents/api/stream_places.py agents/chat
    agents/definitions/catalog.py agents/engine agents/errors.py agents/features/channels/commands.py
    agents/features/channels/handling.py agents/features/channels/linking.py
    agents/features/channels/telling.py agents/templates/steward/channels.html
    agents/features/handover/by_the_agent.py
    agents/features/handover/customers.py agents/features/knowledge/tool.py agents/features/mail/letters.py
    agents/features/memory/tools.py agents/features/workflows/results.py agents/models/wording.py
    agents/providers/errors.py
    agents/reports/figures.py agents/services/access/visitors.py agents/services/conversations
    agents/services/runs/approvals.py agents/services/runs/joining.py agents/services/runs/starting.py
    agents/templates/steward/approval.html agents/templates/steward/chat agents/templates/steward/login.html
    agents/templates/steward/connections.html agents/interop/approval_page.py tools/signin/connecting.py
    agents/templates/steward/logout.html tools/builtin tools/sources/django_models/reads.py
    tools/sources/django_models/writes.py
""".split()  # noqa: SIM905


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("language", help="such as nl or pt-br")
    parser.add_argument("folder", type=Path, help="one of LOCALE_PATHS, and not the first")
    parser.add_argument(
        "--all", action="store_true", help="the admin's texts too, and not only the customers'"
    )


def handle(command: BaseCommand, *, language: str, folder: Path, **options: Any) -> None:
    locale = to_locale(language)
    if not locale.replace("_", "").isalpha():
        raise CommandError(f"{language!r} is not the code of a language, such as nl or pt-br.")
    place = Path(locale, "LC_MESSAGES", "django.po")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for part in EVERYTHING if options["all"] else FOR_CUSTOMERS:
            _copy(PACKAGES / part, scratch / part)
        (scratch / "locale").mkdir()
        if earlier := next((each / place for each in (folder, SHIPPED) if (each / place).exists()), None):
            _copy(earlier, scratch / "locale" / place)
        _extract(scratch, locale)
        _copy(scratch / "locale" / place, folder / place)
    command.stdout.write(f"Wrote {folder / place}. Edit it, and then run compilemessages.")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, ignore=shutil.ignore_patterns("__pycache__", "locale", "migrations", "static")
        )
    else:
        shutil.copyfile(source, target)


def _extract(scratch: Path, locale: str) -> None:
    """Without the site's settings, which would have it rewrite the site's own catalogues."""
    program = [
        sys.executable,
        "-P",
        "-m",
        "django",
        "makemessages",
        f"--locale={locale}",
        "--no-location",
        "--no-wrap",
    ]
    variables = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    done = subprocess.run(program, cwd=scratch, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise CommandError(done.stderr.strip().removeprefix("CommandError: "))
