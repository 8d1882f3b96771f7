"""Brings one tool up to date with its operation, and keeps what an administrator did to it.

A tool remembers a digest of each piece as the document last gave it. A piece that differs from its digest was
edited, and stays.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from tools.models import HttpParameter, HttpSource
from tools.openapi.drafts import Draft
from tools.plumbing import jsontext
from tools.signin.models import SignIn

_FIELDS = ("method", "url", "description", "body", "idempotency_header")
_PARAMETER_FIELDS = ("required", "style", "type", "schema", "description")


class Merge:
    """Changes `row` in memory. `problem` says why it must not be saved."""

    def __init__(self, draft: Draft, row: HttpSource, sign_in: SignIn | None = None) -> None:
        self.draft, self.row, self.is_new, self.problem = draft, row, row.pk is None, draft.problem
        self.changes: list[str] = []
        if self.problem:
            return
        if sign_in and sign_in != row.sign_in:
            row.sign_in = sign_in
            self.changes.append(_("it signs in with %s") % sign_in.name)
        if row.sign_in:
            draft = self.draft = draft.signed_in()
        self.parameters = {} if self.is_new else _keyed(row.parameters.all())
        self.headers, server = dict(row.header_lines()), server_of(row)
        wanted = _keyed(HttpParameter(**values) for values in draft.parameters)
        theirs = _pieces(HttpSource(**draft.fields), draft.headers, wanted)
        ours = {} if self.is_new else _pieces(row, self.headers, self.parameters)
        seen, self.seen = row.imported["seen"], {key: _digest(value) for key, value in theirs.items()}
        for key in {**theirs, **seen}:
            if _digest(ours.get(key)) == self.seen.get(key) or seen.get(key) == self.seen.get(key):
                continue
            binding = _digest(ours.get(f"value of {key}"))
            if key not in theirs and binding and binding != seen.get(f"value of {key}"):
                # It may only have a new name, under which the model would choose it.
                self.problem = (
                    _("The document no longer has the bound %s. Correct the tool, then import again.") % key
                )
            if _digest(ours.get(key)) == seen.get(key):
                self._take(key, theirs.get(key), wanted)
                self.changes.append(_difference(key, ours.get(key), theirs.get(key)))
            else:
                self.changes.append(_("%s changed in the document, and your edit stays") % key)
        if server != server_of(row) and (row.secret or row.second_secret):
            self.changes.append(_("a move to another server clears its secrets"))
        row.headers = "\n".join(f"{name}: {value}" for name, value in self.headers.items())
        self.problem = self.problem or self._check()

    def save(self) -> None:
        self.row.save()
        kept = [each for each in self.parameters.values() if each.pk]
        if not self.is_new:
            HttpParameter.objects.filter(source=self.row).exclude(pk__in=[each.pk for each in kept]).delete()
            HttpParameter.objects.bulk_update(kept, [*_PARAMETER_FIELDS, "filled_by"])
        HttpParameter.objects.bulk_create(each for each in self.parameters.values() if not each.pk)

    def _take(self, key: str, value: Any, wanted: Mapping[str, HttpParameter]) -> None:
        if key in _FIELDS:
            setattr(self.row, key, value)
        elif (name := key.removeprefix("fixed header ")) != key:
            self.headers = {each: text for each, text in (self.headers | {name: value}).items() if text}
        elif (name := key.removeprefix("value of ")) != key:
            if name in self.parameters:
                self.parameters[name].filled_by = value or "model"
        elif value is None:
            del self.parameters[key]
        else:
            vars(self.parameters.setdefault(key, wanted[key])).update(value)

    def _check(self) -> str:
        parameters = list(self.parameters.values())
        if len({each.name for each in parameters}) < len(parameters):
            return _("A new parameter has the name of another. Rename that one, then import again.")
        place = ""
        try:
            self.row.clean_fields(exclude=["audience", "permission", "approver_permission"])
            self.row.clean()
            self.row.validate_unique()
            for each in parameters:
                place, each.source = f"{each.name}: ", self.row
                each.clean_fields(exclude=["source"])
                each.clean()
            place = ""
            self.row.clean_parameters(parameters)
        except ValidationError as error:
            return place + " ".join(error.messages)
        return ""


def server_of(row: HttpSource) -> str:
    return "://".join(row.url_parts()[:2]).lower()


def _keyed(parameters: Iterable[HttpParameter]) -> dict[str, HttpParameter]:
    return {"{} parameter {}".format(*each.slot): each for each in parameters}


def _pieces(
    row: HttpSource, headers: Mapping[str, str], parameters: Mapping[str, HttpParameter]
) -> dict[str, Any]:
    pieces = {name: getattr(row, name) for name in _FIELDS}
    pieces |= {f"fixed header {name}": value for name, value in headers.items()}
    for key, each in parameters.items():
        pieces[key] = {name: getattr(each, name) for name in _PARAMETER_FIELDS}
        pieces[f"value of {key}"] = None if each.filled_by == "model" else each.filled_by
    return {key: value for key, value in pieces.items() if value is not None}


def _digest(value: Any) -> str | None:
    # Saving a form respells line ends, which is no edit.
    respelled = value.replace("\r\n", "\n").strip() if isinstance(value, str) else value
    return None if value is None else jsontext.digest(respelled)[:8]


def _difference(key: str, old: Any, new: Any) -> str:
    if old is None or new is None:
        return (_("%s added") if old is None else _("%s removed")) % key
    if key in ("method", "url"):
        return f"{key}: {old} → {new}"
    parts = (
        [name for name in new if old[name] != new[name]]
        if key not in _FIELDS and isinstance(new, dict)
        else []
    )
    return _("%s changed") % key + (f" ({', '.join(parts)})" if parts else "")
