import os
import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import transaction
from django.views.decorators.debug import sensitive_variables

from agents.transfer.document import suggest
from tools.models import HttpSource, SignIn
from tools.openapi import credentials, importing
from tools.openapi.errors import NeedsAudience, Refused
from tools.openapi.operations import Api
from tools.openapi.reading import MAX_BYTES

HELP = "Make HTTP tools, and a group of them, from an OpenAPI document."


def add_arguments(parser: ArgumentParser) -> None:
    audiences = [value for value, _label in HttpSource._meta.get_field("audience").flatchoices]
    parser.add_argument("name", help="of the group; its tools are NAME__ID")
    parser.add_argument("document", metavar="FILE_OR_URL")
    parser.add_argument(
        "--audience", default="", choices=audiences, help="who may use new tools, if there are any"
    )
    parser.add_argument(
        "--permission", default="", help="with --audience permission, such as shop.view_order"
    )
    parser.add_argument("--base-url", default="", help="in place of the document's server")
    parser.add_argument("--operation", action="append", default=[], metavar="ID", help="default: all")
    parser.add_argument(
        "--secret-env", action="append", default=[], metavar="[CREDENTIAL=]VARIABLE", help="where a secret is"
    )
    parser.add_argument("--sign-in", metavar="NAME", help="for OAuth, in place of a secret")
    parser.add_argument("--dry-run", action="store_true", help="list what would change")


@sensitive_variables()
def handle(command: BaseCommand, **options: Any) -> None:
    name, named = options["name"], options["operation"]
    try:
        api = importing.read(name, _source(options["document"]), options["base_url"], named)
        ids = {draft.id for draft in api.drafts}
        for unknown in sorted(set(named) - ids):
            raise Refused(f"The document has no operation {unknown}.{suggest(unknown, ids)}")
        entered = dict(_secret(each, api) for each in options["secret_env"])
        access = {key: options[key] for key in ("audience", "permission")}
        access["sign_in"] = _sign_in(options["sign_in"]) if options["sign_in"] else None
        with transaction.atomic():
            report = importing.save(name, api, set(named) or ids, entered=entered, **access)
            transaction.set_rollback(options["dry_run"])
    except Refused as error:
        advice = " Add --audience." if isinstance(error, NeedsAudience) else ""
        raise CommandError(f"Nothing was imported. {error}{advice}") from None
    command.stdout.write(_printable("\n".join(_lines(report, options["audience"]))))
    if options["dry_run"]:
        command.stdout.write("This was a dry run: nothing was saved.")
    if all(merge.problem for merge in report.merges):
        raise CommandError("Nothing was imported, since no operation can be used.")


def _lines(report: importing.Report, audience: str) -> list[str]:
    lines, counts = [], Counter[str]()
    for merge in report.merges:
        tool, notes = merge.row.name, merge.changes
        if merge.problem:
            state, tool, notes = "skipped", merge.draft.id, [merge.problem]
        elif merge.is_new:
            state, notes = "added", [f"without {each}" for each in merge.draft.left_out]
        else:
            state = "changed" if notes else "unchanged"
        counts[state] += 1
        if state != "unchanged":
            lines.append(f"{state.capitalize()} {tool}{': ' * bool(notes)}{'; '.join(notes)}")
    lines += [f"No longer in the document, and left as it is: {row.name}" for row in report.gone]
    lines.append(
        ", ".join(f"{counts[each]} {each}" for each in ("added", "changed", "unchanged", "skipped")) + "."
    )
    if audience and any(not merge.is_new and merge.row.audience != audience for merge in report.merges):
        lines.append("Tools that existed keep their audience. Change it in the admin.")
    return lines + [
        f"Some tools need the secret {key}. Add --secret-env {key}=VARIABLE, or enter it in the admin."
        for key in sorted(report.lacking)
    ]


def _printable(text: str) -> str:
    """A document's words must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _sign_in(name: str) -> SignIn:
    known = SignIn.objects.in_bulk(field_name="name")
    if name not in known:
        raise Refused(f"There is no sign-in {name}.{suggest(name, known) or ' Add it in the admin.'}")
    return known[name]


def _source(given: str) -> bytes | str:
    if re.match("(?i)https?://", given):
        return given
    try:
        with Path(given).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {given}: {error.strerror}.") from None


@sensitive_variables()
def _secret(option: str, api: Api) -> tuple[str, str]:
    key, _equals, variable = option.rpartition("=")
    known = list(credentials.used_by(api.drafts))
    if not key and len(known) != 1:
        raise Refused(
            f"Write --secret-env CREDENTIAL=VARIABLE. The credentials: {', '.join(known) or 'none'}."
        )
    if not (value := os.environ.get(variable, "").strip()):
        # Not quoted, since someone may have given the secret itself.
        raise Refused("An environment variable that --secret-env names is not set.")
    return key or known[0], value
