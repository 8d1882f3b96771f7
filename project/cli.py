"""The `steward` program and `manage.py`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from . import allocator


def main() -> None:
    """`steward COMMAND` is `manage.py steward COMMAND`; `steward manage COMMAND` is `manage.py COMMAND`."""
    # Like manage.py, find the apps of STEWARD_APPS that lie in the current directory.
    sys.path.append(str(Path.cwd()))
    arguments = sys.argv[1:] or ["--help"]
    manage(arguments[1:] if arguments[0] == "manage" else ["steward", *arguments])


def manage(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:2] == ["steward", "worker"]:
        allocator.restart_as_a_worker()
    try:
        # Django would hide a mistake in the environment behind "Unknown command".
        settings.INSTALLED_APPS  # noqa: B018
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line([sys.argv[0], *arguments])
