"""Writes an agent's output to a row, as its user would through the row's page in the admin."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, cast

from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, router, transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.features.records.mappings import choice, problems, writable
from agents.features.records.reading import Source, stored_value
from agents.features.records.results import Change, Result
from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage
from tools.sources.django_models import values
from tools.sources.django_models.catalog import Column
from tools.sources.django_models.forms import CONFLICT, validated_form
from tools.sources.django_models.scopes import AdminScope

logger = logging.getLogger("steward.records")

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def propose(
    source: Source, key: str, mapping: Mapping[str, str], snapshot: Mapping[str, Any], output: Any
) -> Result:
    """Makes every check of `apply`, and writes nothing. `output` is the run's `data`."""
    return _or_refusal(lambda: _prepare(_AsInAdmin(source), key, mapping, snapshot, output)[1])


def apply(
    source: Source,
    key: str,
    mapping: Mapping[str, str],
    snapshot: Mapping[str, Any],
    output: Any,
    *,
    by: str,
    run: object,
) -> Result:
    """Save the output in the locked row, with the rights that the source's user has now.

    A field that no longer holds the snapshot's value is kept, and the others are written. Any other
    obstacle writes nothing, and leaves the caller's transaction usable. The admin's history then reads
    "Changed team by {by} in run {run}." The row's `save()` runs, and so do its signals.
    """

    def write() -> Result:
        scope = _AsInAdmin(source.afresh())
        with transaction.atomic(), transaction.atomic(using=scope.database):
            list(
                scope.model._base_manager.using(scope.database).filter(pk=key).select_for_update().only("pk")
            )
            form, result = _prepare(scope, key, mapping, snapshot, output)
            if result.status != "proposed":
                return result
            row = scope.save(form, change=True)
            names = ", ".join(each.field for each in result.changes if each.state == "changed")
            message = f"Changed {names} by {by} in run {run}."
            LogEntry.objects.log_actions(scope.user.pk, [row], CHANGE, message)
            return Result("written", result.changes)

    return _or_refusal(write)


class _AsInAdmin(AdminScope):
    """Gives a source the forms and the saving of a model tool, with every writable field and no filter."""

    def __init__(self, source: Source) -> None:
        model = source.admin.model
        exposure = SimpleNamespace(
            model=model, writable=writable(model), owner_link=None, condition=lambda model: Q()
        )
        super().__init__(cast(Any, exposure), source.request.user, router.db_for_write(model))
        self.source, self.admin, self.request = source, source.admin, source.request


def _or_refusal(attempt: Callable[[], Result]) -> Result:
    try:
        return attempt()
    except ToolError as error:
        return Result("refused", error=str(error))
    except IntegrityError:
        return Result("refused", error=CONFLICT)
    except ValidationError as error:  # from a model that validates itself as it is saved
        return Result("refused", error=" ".join(error.messages))
    except PermissionDenied:
        return Result("refused", error=_("The user may not change this row."))
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("An agent's output could not be written to a row.")
        return Result("refused", error=_("The site's own code failed on this row. Its log has the error."))


def _prepare(
    scope: _AsInAdmin, key: str, mapping: Mapping[str, str], snapshot: Mapping[str, Any], output: Any
) -> tuple[Any, Result]:
    """The valid form, and what saving it would do. Raises `ToolError`, as the form does."""
    if found := problems(scope.model, mapping):
        raise ToolError(" ".join(found))
    row = scope.admin.get_queryset(scope.request).using(scope.database).filter(pk=key).first()
    if row is None:
        raise ToolError(_("The row has been deleted, or the user may no longer see it."))
    if not (scope.user.is_active and scope.permits("change", row)):
        raise ToolError(_("The user may not change this row."))
    if locked := sorted(mapping.keys() - scope.source.editable(row).keys()):
        raise ToolError(_("The user may not set %s.") % ", ".join(locked))
    if unread := sorted(mapping.keys() - snapshot.keys()):
        raise ToolError(_("The row was read without %s. Run the agent again.") % ", ".join(unread))
    if not isinstance(output, dict):
        raise ToolError(_("The agent's output is not an object with keys."))
    if missing := sorted(set(mapping.values()) - output.keys()):
        raise ToolError(_("The agent's output has no %s.") % ", ".join(f"“{each}”" for each in missing))

    columns = {name: scope.exposure.writable[name] for name in mapping}
    before = {name: getattr(row, name) for name in mapping}
    after = {name: _entered(column, output[mapping[name]]) for name, column in columns.items()}
    given = {name: after[name] for name in mapping if stored_value(before[name]) == snapshot[name]}
    form = validated_form(scope, row, given) if given else None
    after |= {name: getattr(row, name) for name in given}  # as the form has cleaned them
    changes = [_change(columns[name], before[name], after[name], name in given) for name in mapping]
    has_news = any(each.state == "changed" for each in changes)
    return form, Result("proposed" if has_news else "unchanged", changes)


def _entered(column: Column, value: Any) -> Any:
    """What to put in the form, which would take any word for a ticked box, and a list for its text."""
    if column.field.choices and value is not None and (stored := choice(column, value)) is not None:
        return stored
    if column.kind == "boolean":
        if str(value).lower() in _TRUTHS or (value is None and column.field.null):
            return _TRUTHS.get(str(value).lower())
        raise ToolError(_("The value for %s must be true or false.") % column.path)
    if isinstance(value, bool | list | dict):
        raise ToolError(_("The value for %s must be a single text or number.") % column.path)
    if value in (None, "") or column.kind in ("integer", "number"):
        return value
    return values.parse(column, value) if column.kind in ("date", "time") else jsontext.clean_text(str(value))


def _change(column: Column, before: Any, after: Any, is_free: bool) -> Change:
    if not is_free and after not in (None, ""):
        with suppress(ToolError):  # no form has seen it, and someone may have entered the very same
            after = values.parse(column, after)
    is_same = before == after or (before in (None, "") and after in (None, ""))
    state: Any = "same" if is_same else "changed" if is_free else "kept"
    return Change(column.path, column.label, _shown(column, before), _shown(column, after), state)


def _shown(column: Column, value: Any) -> str:
    if value in (None, ""):
        return ""
    if label := dict(column.field.flatchoices).get(value):
        return str(label)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return str(values.shown(value, None))
