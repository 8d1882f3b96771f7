"""An HTTP request that an administrator describes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools import registry
from tools.contract import Tool
from tools.models.http_parameters import HttpParameter
from tools.models.mcp_servers import McpTool
from tools.models.remote_sources import (
    APPROVAL_CHOICES,
    HEADER_NAME,
    SECRET_FIELDS,
    RemoteSource,
    validate_address,
    validate_name,
)
from tools.plumbing.fields import JSONTextField
from tools.sources.http import HttpTool
from tools.sources.http_request import FORM, MULTIPART
from tools.sources.templates import PLACEHOLDER, placeholders

API_NAME = r"[a-z][a-z0-9]*(_[a-z0-9]+)*"


class HttpSource(RemoteSource):
    name = models.CharField(
        _("name"),
        max_length=64,
        unique=True,
        help_text=_("What the model calls the tool, for example track_parcel."),
    )
    label = models.CharField(
        _("label"),
        max_length=100,
        blank=True,
        db_default="",
        default="",
        help_text=_("What customers read in the chat, for example “Track your parcel”."),
    )
    description = models.TextField(
        _("description"), help_text=_("Tell the model what the tool does, and when not to use it.")
    )
    method = models.CharField(
        _("method"),
        max_length=6,
        choices=[(method, method) for method in ("GET", "POST", "PUT", "PATCH", "DELETE")],
        help_text=_("GET counts as only reading, and may be repeated. The others count as actions."),
    )
    url = models.CharField(
        _("address"),
        max_length=2000,
        validators=[validate_address],
        help_text=_("For example https://api.example.com/parcels/{number}. Changing it clears the secrets."),
    )
    body = JSONTextField(
        _("body template"),
        null=True,
        blank=True,
        help_text=_(
            'JSON such as {"to": "{phone}", "text": {"body": "{message}"}}. '
            "Leave it empty to send the body parameters side by side. "
            "For a form, add the header Content-Type: application/x-www-form-urlencoded."
        ),
    )
    keep = models.TextField(
        _("parts of the reply to keep"),
        blank=True,
        help_text=_("One on each line, for example parcel.events.place. Leave it empty to keep everything."),
    )
    approval = models.CharField(
        _("who approves a call"),
        max_length=10,
        blank=True,
        choices=[("", _("Nobody for GET, otherwise the person who asked")), *APPROVAL_CHOICES],
    )
    outbound = models.BooleanField(
        _("arguments reach outsiders"),
        default=False,
        db_default=False,
        help_text=_(
            "Tick if outsiders can see what a GET asks for, as with a web search. Once an agent has read "
            "text that others wrote, a call then needs confirmation, unless it sends only the user's words."
        ),
    )
    idempotency_header = models.CharField(
        _("idempotency header"),
        max_length=100,
        default="Idempotency-Key",
        validators=[RegexValidator(rf"^{HEADER_NAME}\Z")],
        help_text=_("Every action carries a key in this header, by which the API can spot a repeat."),
    )
    idempotent = models.BooleanField(
        _("safe to repeat"),
        default=False,
        help_text=_("Tick only if the API honours that key. The request is then sent again after a crash."),
    )
    # For a tool made from an OpenAPI document: its API and operation, and digests of what the document said.
    imported = JSONTextField(_("imported from"), null=True, blank=True)

    edited_parameters: Sequence[HttpParameter] | None = None  # those of a form, before they are saved

    class Meta:
        ordering = ["name"]
        verbose_name = _("HTTP tool")
        verbose_name_plural = _("HTTP tools")

    @classmethod
    def load_tools(cls, active: bool = True) -> Iterator[Tool]:
        # Not `prefetch_related`, which builds a queryset for each row.
        parameters = defaultdict(list)
        rows = list(cls.objects.filter(active=active))
        for parameter in HttpParameter.objects.all() if rows else ():
            parameters[parameter.source_id].append(parameter)
        return (HttpTool(row, parameters[row.pk]) for row in rows)

    def clean(self) -> None:
        super().clean()
        if self.imported is not None and not _is_origin(self.imported):
            raise ValidationError({"imported": _("Leave this as it was exported, or take it out.")})
        try:
            self._clean_name()
        except ValidationError as error:
            raise ValidationError({"name": error}) from None
        url = self.url_parts()
        if {"{", "}"} & set(url.netloc + url.query + PLACEHOLDER.sub("", url.path)):
            message = _("A {name} can stand only in the path. Query parameters are added by themselves.")
            raise ValidationError({"url": message})
        is_whole = isinstance(self.body, str) and PLACEHOLDER.fullmatch(self.body)
        if not (self.body is None or is_whole or isinstance(self.body, dict | list)):
            raise ValidationError({"body": _('The template must be a JSON object, a list, or one "{name}".')})
        if isinstance(self.body, list) and self.media_type in (FORM, MULTIPART):
            raise ValidationError({"body": _("The template of a form must be a JSON object.")})
        if self.body is not None and self.method == "GET":
            raise ValidationError({"body": _("A GET request has no body.")})
        if not all(all(path) for path in self.kept_paths()):
            raise ValidationError({"keep": _("Write field names with single dots between them.")})

    def _clean_name(self) -> None:
        if not self.name:
            return  # the field reports it
        if self.imported and re.fullmatch(rf"{API_NAME}__[A-Za-z0-9_-]+", self.name):
            # Loading every tool for each of an API's hundreds would take minutes, and only these can clash.
            served = McpTool.objects.filter(server__name=self.name.partition("__")[0])
            is_taken = self.name in {*registry.code_tools(), *(each.tool_name for each in served)}
        else:
            validate_name(self.name)
            namesake = registry.all_tools(include_disabled=True).get(self.name)
            is_taken = bool(namesake and not isinstance(namesake, HttpTool))
        if is_taken:
            raise ValidationError(_("There is already a tool named %s.") % self.name)

    def clean_parameters(self, parameters: Sequence[HttpParameter]) -> None:
        """Check the parameters as a set. `clean` cannot, as it runs before they are saved."""
        sent: dict[tuple[str, str], HttpParameter] = {}
        for parameter in parameters:
            parameter.clean_against(self)
            if (first := sent.setdefault(parameter.slot, parameter)).name != parameter.name:
                message = _("%(first)s and %(second)s are sent under the same name.")
                raise ValidationError(message, params={"first": first.name, "second": parameter.name})
        for place, template in (("path", self.url), ("body", self.body)):
            declared = {parameter.name for parameter in parameters if parameter.place == place}
            if missing := placeholders(template) - declared:
                raise ValidationError(
                    _("Add a parameter in the %(place)s for: %(names)s."),
                    params={"place": HttpParameter.PLACES[place], "names": ", ".join(sorted(missing))},
                )

    def secrets_in(self, parameters: Sequence[HttpParameter]) -> set[str]:
        """The secrets that these send. An optional parameter does without one that was never entered."""
        filled = (each for each in parameters if each.filled_by in SECRET_FIELDS)
        return {each.filled_by for each in filled if each.required or getattr(self, each.filled_by)}

    @property
    def lacks_secret(self) -> bool:
        parameters = self.edited_parameters
        if parameters is None:
            parameters = list(self.parameters.all()) if self.pk else []
        return super().lacks_secret or not all(getattr(self, name) for name in self.secrets_in(parameters))

    @property
    def media_type(self) -> str:
        """That of the body, if a header states it."""
        stated = (value for name, value in self.header_lines() if name.lower() == "content-type")
        return next(stated, "").partition(";")[0].strip().lower()

    def url_parts(self) -> SplitResult:
        try:
            return urlsplit(self.url or "")
        except ValueError:  # the field's validator reports it
            return urlsplit("")

    def kept_paths(self) -> list[list[str]]:
        return [line.strip().split(".") for line in self.keep.splitlines() if line.strip()]


def _is_origin(value: Any) -> bool:
    shape = {"api": str, "operation": str, "seen": dict}
    return isinstance(value, dict) and all(isinstance(value.get(key), kind) for key, kind in shape.items())
