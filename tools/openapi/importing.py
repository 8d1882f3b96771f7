"""Makes and updates the tools of one API, and their group. It checks nobody's rights."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from tools.http.addresses import is_within
from tools.models import HttpSource, McpServer, ToolGroup
from tools.models.remote_sources import prefixed_name, validate_address, validate_name, validate_permission
from tools.openapi import credentials, operations, reading
from tools.openapi.drafts import Draft
from tools.openapi.errors import NeedsAudience, Refused
from tools.openapi.merging import Merge
from tools.openapi.operations import Api
from tools.signin.models import SignIn

MAX_API_NAME = 24


@dataclass
class Report:
    merges: list[Merge]
    gone: list[HttpSource]  # tools whose operation the document no longer has
    lacking: set[str] = field(default_factory=set)  # credentials that some tool still needs


def read(name: str, source: bytes | str, base_url: str = "", only: Collection[str] = ()) -> Api:
    """`source` is a document or its address. Without `base_url`, that of the last import applies."""
    _validate(_("The name"), name, validate_name)
    if base_url:
        _validate(_("The base URL"), base_url, validate_address)
    if len(name) > MAX_API_NAME or set(base_url) & set("?{}"):
        raise Refused(
            _("Give a name of %d characters at most, and a base URL without ?, { or }.") % MAX_API_NAME
        )
    rows = _tools_of(name)
    _refuse_taken(name, rows)
    latest = max(rows, key=lambda row: row.pk, default=None)
    base_url = base_url or (str(latest.imported.get("base_url", "")) if latest else "")
    data, address = reading.fetch(source) if isinstance(source, str) else (source, "")
    return operations.describe(reading.parse(data), base_url=base_url, address=address, only=only)


def preview(
    name: str, api: Api, chosen: Collection[str] | None = None, sign_in: SignIn | None = None, **access: str
) -> Report:
    """What saving would do for these operations, or for all. `access` has fields for new tools."""
    rows = _tools_of(name)
    in_use = {row.sign_in for row in rows if row.sign_in}
    by_id = {row.imported["operation"]: row for row in rows}
    ids = {draft.id for draft in api.drafts}
    renamed = {row.imported.get("route"): row for row in rows if row.imported["operation"] not in ids}
    merges, named = [], set()
    for draft in api.drafts:
        row = by_id.get(draft.id) or renamed.pop(draft.route, None)
        named.add(row and row.pk)
        if chosen is None or draft.id in chosen:
            origin = {"api": name, "operation": draft.id, "seen": {}}
            row = row or HttpSource(
                name=prefixed_name(name, draft.id),
                imported=origin,
                sign_in=_inherited(draft, in_use),
                **access,
            )
            merges.append(Merge(draft, row, sign_in))
    return Report(merges, [row for row in rows if row.pk not in named])


@sensitive_variables()
def save(
    name: str,
    api: Api,
    chosen: Collection[str],
    *,
    audience: str,
    permission: str = "",
    entered: Mapping[str, str],
    sign_in: SignIn | None = None,
) -> Report:
    """The audience is for new tools. The sign-in and `entered`, secrets by credential, are for all chosen."""
    if audience or permission:
        _check_audience(audience, permission)
    credentials.check(api.drafts, entered)
    with transaction.atomic():
        # Imports of one API take turns here, so a second click finds the tools of the first.
        group, is_new = ToolGroup.objects.select_for_update().get_or_create(
            name=name, defaults={"description": api.title}
        )
        list(HttpSource.objects.select_for_update().filter(imported__isnull=False).values_list("pk"))
        _refuse_taken(name, before := _tools_of(name))
        report = preview(name, api, chosen, sign_in, audience=audience, permission=permission)
        stored, shared = {row.pk: row for row in before}, credentials.shared_by(before)
        usable = [merge for merge in report.merges if not merge.problem]
        if not audience and (new := [merge.row.name for merge in usable if merge.is_new]):
            names = ", ".join(new[:5]) + ", …" * (len(new) > 5)
            raise NeedsAudience(_("Say who may use the new tools: %s.") % names)
        for merge in usable:
            row, draft = merge.row, merge.draft
            tokens = credentials.columns_for(merge, stored.get(row.pk), shared, entered)
            origin = {"api": name, "operation": draft.id, "route": draft.route, "base_url": api.base_url}
            row.imported = origin | {"secrets": draft.secrets, "seen": merge.seen}
            if merge.changes or row.imported != stored[row.pk].imported:
                merge.save()
            # Afterwards, since `save` clears them when only the path has changed too.
            HttpSource.objects.filter(pk=row.pk).update(**tokens)
            vars(row).update(tokens, edited_parameters=list(merge.parameters.values()))
            if row.lacks_secret:
                report.lacking.update(key for key, column in draft.secrets.items() if not tokens[column])
        added = [merge.row.name for merge in usable if merge.is_new or is_new]
        group.tools = list(dict.fromkeys([*group.tools, *added]))
        group.save()
        transaction.set_rollback(not usable)
    return report


def _inherited(draft: Draft, in_use: set[SignIn]) -> SignIn | None:
    """The sign-in of the API's other tools, if they agree and the operation takes a token."""
    fitting = [each for each in in_use if is_within(draft.fields.get("url", ""), each.url)]
    return fitting[0] if draft.replaceable and len(fitting) == 1 else None


def _tools_of(name: str) -> list[HttpSource]:
    rows = HttpSource.objects.filter(imported__isnull=False).prefetch_related("parameters", "sign_in")
    return [row for row in rows if row.imported["api"] == name]


def _refuse_taken(name: str, rows: list[HttpSource]) -> None:
    if McpServer.objects.filter(name=name).exists():
        raise Refused(
            _("An MCP server is named %s, and its tools' names start alike. Choose another name.") % name
        )
    group = None if rows else ToolGroup.objects.filter(name=name).first()
    if group and not all(tool.startswith(f"{name}__") for tool in group.tools):
        raise Refused(
            _("The tool group %s holds other tools, and its agents would get these. Choose another name.")
            % name
        )


def _validate(label: str, value: str, validator: Callable[[str], object]) -> None:
    try:
        validator(value)
    except ValidationError as error:
        raise Refused(f"{label}: {' '.join(error.messages)}") from None


def _check_audience(audience: str, permission: str) -> None:
    _validate(
        _("The audience"), audience, lambda value: HttpSource._meta.get_field("audience").clean(value, None)
    )
    if permission:
        _validate(_("The permission"), permission, validate_permission)
    if (audience == "permission") != bool(permission):
        raise Refused(_("Give a permission if the audience is its holders, and only then."))
