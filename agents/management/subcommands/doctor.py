from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.errors import Invalid
from agents.feature import features
from agents.reports import budgets
from agents.retention import purging
from agents.services.site.doctor import Finding, diagnose

HELP = "Check the database, broker, workers, providers and configuration, and say how to mend them."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--call-models", action="store_true", help="also have each preset make one small, paid tool call"
    )


def handle(command: BaseCommand, **options: Any) -> None:
    styles = {"ok": command.style.SUCCESS, "failed": command.style.ERROR}
    more = {
        "Budgets": _budgets,
        "Retention": _retention,
        **{topic: check for each in features() for topic, check in each.checks.items()},
    }
    failures = 0
    for topic, finding in diagnose(more, call_models=options["call_models"]):
        level = styles.get(finding.level, command.style.WARNING)(f"{finding.level:8}")
        command.stdout.write(f"{level} {topic}: {finding.text}")
        if finding.remedy:
            command.stdout.write(f"{'':8} Remedy: {finding.remedy}")
        command.stdout.flush()
        failures += finding.level == "failed"
    if failures:
        raise CommandError(f"Problems found: {failures}.")


def _budgets() -> Iterator[Finding]:
    return (Finding("failed", problem) for problem in budgets.problems())  # each ends with its remedy


def _retention() -> Iterator[Finding]:
    for setting in ("KEEP_PAYLOADS_DAYS", "KEEP_CONVERSATIONS_DAYS"):
        try:
            purging.cutoff(setting)
        except Invalid as error:
            yield Finding("failed", error.message)
