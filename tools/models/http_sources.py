"""An HTTP request that an administrator describes, and its parameters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import SplitResult, parse_qs, urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools import registry
from tools.contract import Tool
from tools.models.remote_sources import (
    APPROVAL_CHOICES,
    HEADER_NAME,
    RemoteSource,
    validate_address,
    validate_name,
)
from tools.plumbing.fields import JSONTextField
from tools.sources.http import HttpTool
from tools.sources.templates import NAME, PLACEHOLDER, placeholders


class HttpSource(RemoteSource):
    name = models.CharField(
        _("name"),
        max_length=64,
        unique=True,
        validators=[validate_name],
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
            "Leave it empty to send the body parameters side by side."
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
        namesake = registry.all_tools(include_disabled=True).get(self.name)
        if namesake and not isinstance(namesake, HttpTool):
            raise ValidationError({"name": _("There is already a tool named %s.") % self.name})
        url = self.url_parts()
        if {"{", "}"} & set(url.netloc + url.query + PLACEHOLDER.sub("", url.path)):
            message = _("A {name} can stand only in the path. Query parameters are added by themselves.")
            raise ValidationError({"url": message})
        if self.body is not None and not isinstance(self.body, dict | list):
            raise ValidationError({"body": _("The template must be a JSON object or list.")})
        if self.body is not None and self.method == "GET":
            raise ValidationError({"body": _("A GET request has no body.")})
        if not all(all(path) for path in self.kept_paths()):
            raise ValidationError({"keep": _("Write field names with single dots between them.")})

    def clean_parameters(self, parameters: Sequence["HttpParameter"]) -> None:
        """Check the parameters as a set. `clean` cannot, as it runs before they are saved."""
        for parameter in parameters:
            parameter.clean_against(self)
        for place, template in (("path", self.url), ("body", self.body)):
            declared = {parameter.name for parameter in parameters if parameter.place == place}
            if missing := placeholders(template) - declared:
                raise ValidationError(
                    _("Add a parameter in the %(place)s for: %(names)s."),
                    params={"place": HttpParameter.PLACES[place], "names": ", ".join(sorted(missing))},
                )

    def url_parts(self) -> SplitResult:
        try:
            return urlsplit(self.url or "")
        except ValueError:  # the field's validator reports it
            return urlsplit("")

    def kept_paths(self) -> list[list[str]]:
        return [line.strip().split(".") for line in self.keep.splitlines() if line.strip()]


class HttpParameter(models.Model):
    PLACES = {"path": _("path"), "query": _("query"), "body": _("JSON body")}

    source = models.ForeignKey(HttpSource, models.CASCADE, related_name="parameters")
    name = models.CharField(
        _("name"),
        max_length=64,
        validators=[RegexValidator(rf"^{NAME}\Z", _("Start with a letter; use letters, digits, _ . and -."))],
    )
    place = models.CharField(_("goes in"), max_length=5, choices=list(PLACES.items()), default="query")
    filled_by = models.CharField(
        _("value"),
        max_length=10,
        choices=[
            ("model", _("Chosen by the model")),
            ("user_id", _("The asking user's id")),
            ("user_email", _("The asking user's email")),
        ],
        default="model",
    )
    type = models.CharField(
        _("type"),
        max_length=10,
        choices=[
            ("string", _("Text")),
            ("integer", _("Whole number")),
            ("number", _("Number")),
            ("boolean", _("Yes or no")),
            ("array", _("List of texts")),
        ],
        default="string",
    )
    description = models.CharField(_("description"), max_length=500, blank=True)
    required = models.BooleanField(_("required"), default=True)
    sensitive = models.BooleanField(_("mask in log"), default=False)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("parameter")
        verbose_name_plural = _("parameters")
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="steward_http_parameter_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.name and hasattr(self, "source"):
            self.clean_against(self.source)

    def clean_against(self, source: HttpSource) -> None:
        url = source.url_parts()
        problem = None
        if self.place == "path" and url.netloc and self.name not in placeholders(url.path):
            problem = _("Write {%(name)s} in the path of the address.")
        elif self.place == "path" and (self.type == "array" or not self.required):
            problem = _("%(name)s is in the path, so it must be required and cannot be a list.")
        elif self.place == "query" and self.name in parse_qs(url.query, keep_blank_values=True):
            problem = _("The address already gives %(name)s a fixed value.")
        elif self.place == "body" and source.method == "GET":
            problem = _("A GET request has no body to put %(name)s in.")
        elif self.place == "body" and source.body is not None and self.name not in placeholders(source.body):
            problem = _('Write "{%(name)s}" in the body template.')
        if problem:
            raise ValidationError(problem, params={"name": self.name})

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.type}
        if self.type == "array":
            schema["items"] = {"type": "string"}
        if self.description:
            schema["description"] = self.description
        return schema
