"""Which secrets an imported tool gets: those just entered, its own, or those of the API's other tools."""

import base64
from collections.abc import Iterable, Mapping

from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.models import HttpSource
from tools.models.remote_sources import SECRET_FIELDS
from tools.openapi.drafts import Draft
from tools.openapi.errors import Refused
from tools.openapi.merging import Merge, server_of


def used_by(drafts: Iterable[Draft]) -> dict[str, bool]:
    """Each credential's name, and whether it is a user name with a password."""
    return {
        key: draft.headers.get("Authorization") == f"Basic {{{column}}}"
        for draft in drafts
        for key, column in draft.secrets.items()
    }


@sensitive_variables()
def check(drafts: Iterable[Draft], entered: Mapping[str, str]) -> None:
    known = used_by(drafts)
    for key, value in entered.items():
        if key not in known:
            facts = {"key": key, "known": ", ".join(known) or _("none")}
            raise Refused(_("No operation uses the credential %(key)s. They use: %(known)s.") % facts)
        if known[key] and ":" not in value:
            raise Refused(_("Enter the secret for %s as USER:PASSWORD.") % key)
        if not (value.isascii() and value.isprintable()):
            raise Refused(_("The secret for %s can hold only plain ASCII characters.") % key)


@sensitive_variables()
def shared_by(rows: Iterable[HttpSource]) -> dict[tuple[str, str], str]:
    """By server and credential, where all the tools that have one agree."""
    found: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        for key, token in _held(row).items():
            try:
                plain = secrets.decrypt(token)
            except secrets.SecretUnreadable:
                plain = token
            found.setdefault((server_of(row), key), {})[plain] = token
    return {key: tokens.popitem()[1] for key, tokens in found.items() if len(tokens) == 1}


@sensitive_variables()
def columns_for(
    merge: Merge, stored: HttpSource | None, shared: Mapping[tuple[str, str], str], entered: Mapping[str, str]
) -> dict[str, str]:
    """The tool's secret columns. A stored secret never goes to another server."""
    tokens, held = dict.fromkeys(SECRET_FIELDS, ""), dict[str, str]()
    if stored and server_of(stored) == server_of(merge.row):
        tokens, held = {column: getattr(stored, column) for column in SECRET_FIELDS}, _held(stored)
    for key, is_basic in used_by([merge.draft]).items():
        column = merge.draft.secrets[key]
        if value := entered.get(key):
            tokens[column] = secrets.encrypt(base64.b64encode(value.encode()).decode() if is_basic else value)
        elif stored:
            has_moved = any(merge.draft.secrets.get(other, column) != column for other in held)
            tokens[column] = held.get(key) or ("" if has_moved else tokens[column])
        else:
            tokens[column] = shared.get((server_of(merge.row), key), "")
    return tokens


def _held(row: HttpSource) -> dict[str, str]:
    columns = row.imported.get("secrets", {}).items()
    return {
        key: getattr(row, column)
        for key, column in columns
        if column in SECRET_FIELDS and getattr(row, column)
    }
