"""One value in the request of an HTTP tool: who chooses it, what it may be, and how it is sent."""

import re
from typing import Any
from urllib.parse import parse_qs

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools.models.remote_sources import SECRET_FIELDS, validate_headers
from tools.plumbing.fields import JSONTextField
from tools.sources import parameter_schemas, styles
from tools.sources.templates import NAME, placeholders

PARAMETER_NAME = r'[^\s{}"\\\x00-\x1f\x7f]+'
_KEY = r".*(api(key|token|secret)|(access|auth|private|bearer)token|(client|consumer)secret|subscriptionkey)"
# In a body or a path these are more often data, such as the password of a new account.
_SIGN_IN = r".*(authorization|secret|password|(access|secret|auth|app)key|(session|security)token)"
_BARE = r"x?(token|auth|cookie|jwt|bearer|passwd)"


def is_credential(name: str, place: str) -> bool:
    """By its name. A page's token is none."""
    patterns = [_KEY, _SIGN_IN, _BARE] if place in ("query", "header") else [_KEY]
    return bool(re.fullmatch("|".join(patterns), re.sub(r"[^a-z0-9]", "", name.lower())))


class HttpParameter(models.Model):
    PLACES = {"path": _("path"), "query": _("query"), "header": _("header"), "body": _("body")}

    source = models.ForeignKey("HttpSource", models.CASCADE, related_name="parameters")
    name = models.CharField(
        _("name"),
        max_length=64,
        validators=[
            RegexValidator(rf"^{PARAMETER_NAME}\Z", _("Leave out spaces, braces, quotes and backslashes."))
        ],
    )
    sent_as = models.CharField(
        _("name in the API, if different"), max_length=200, blank=True, default="", db_default=""
    )
    place = models.CharField(_("goes in"), max_length=10, choices=list(PLACES.items()), default="query")
    style = models.CharField(
        _("lists and objects"),
        max_length=20,
        blank=True,
        default="",
        db_default="",
        choices=[
            ("", _("As usual there")),
            ("comma", _("With commas: 1,2")),
            ("space", _("With spaces: 1 2")),
            ("pipe", _("With bars: 1|2")),
            ("tab", _("With tabs")),
            ("deep", _("With brackets: name[key]=1")),
            ("exploded", _("By key: key=1")),
            ("json", _("As JSON")),
            ("label", _("Label: .1,2")),
            ("label_exploded", _("Label: .1.2")),
            ("matrix", _("Matrix: ;name=1,2")),
            ("matrix_exploded", _("Matrix: ;name=1;name=2")),
        ],
    )
    filled_by = models.CharField(
        _("value"),
        max_length=20,
        choices=[
            ("model", _("Chosen by the model")),
            ("user_id", _("The asking user's id")),
            ("user_email", _("The asking user's email")),
            ("secret", _("The secret")),
            ("second_secret", _("The second secret")),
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
    schema = JSONTextField(_("JSON Schema, in place of the type"), null=True, blank=True)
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

    @property
    def api_name(self) -> str:
        return self.sent_as or self.name

    @property
    def slot(self) -> tuple[str, str]:
        """What it fills in the request, whatever the model calls it."""
        return self.place, self.api_name.lower() if self.place == "header" else self.api_name

    def clean(self) -> None:
        if self.schema is not None and not isinstance(self.schema, dict):
            raise ValidationError({"schema": _('Write a JSON object, such as {"enum": ["A", "B"]}.')})
        if self.schema and (problem := parameter_schemas.problem_of(self.schema)):
            raise ValidationError({"schema": _("This schema cannot be used: %s.") % problem})
        if self.name and hasattr(self, "source"):
            self.clean_against(self.source)

    def clean_against(self, source: Any) -> None:
        """`source` is its `HttpSource`, whose module imports this one."""
        url = source.url_parts()
        is_placeholder = self.place == "path" or (self.place == "body" and source.body is not None)
        problem = None
        if is_placeholder and not re.fullmatch(NAME, self.name):
            problem = _("%(name)s fills a placeholder. Start with a letter; use letters, digits, _ . and -.")
        elif self.style not in styles.BY_PLACE.get(self.place, [self.style]):
            problem = _("Lists and objects cannot be written that way where %(name)s goes.")
        elif self.place == "path" and url.netloc and self.name not in placeholders(url.path):
            problem = _("Write {%(name)s} in the path of the address.")
        elif self.place == "path" and not self.required:
            problem = _("%(name)s is in the path, so it must be required.")
        elif self.place == "query" and self.api_name in parse_qs(url.query, keep_blank_values=True):
            problem = _("The address already gives %(name)s a fixed value.")
        elif self.place == "header":
            problem = self._header_problem(source)
        elif self.place == "body" and source.method == "GET":
            problem = _("A GET request has no body to put %(name)s in.")
        elif self.place == "body" and source.body is not None and self.name not in placeholders(source.body):
            problem = _('Write "{%(name)s}" in the body template.')
        if problem:
            raise ValidationError(problem, params={"name": self.name})

    def _header_problem(self, source: Any) -> Any:
        fixed = ["Content-Type", *(name for name, _value in source.header_lines())]
        fixed += [source.idempotency_header] * (source.method != "GET")
        if self.api_name.lower() in map(str.lower, fixed):
            return _("The header %(name)s is set automatically or given twice.")
        if is_credential(self.api_name, "header") and self.filled_by not in SECRET_FIELDS:
            return _("%(name)s is a credential. Choose a secret as its value.")
        try:
            validate_headers(f"{self.api_name}: {{secret}}" if re.fullmatch(NAME, self.api_name) else ":")
        except ValidationError:
            return _("%(name)s cannot be the name of a header parameter.")
        return None

    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.type}
        if self.schema is not None:
            schema = dict(self.schema)
        elif self.type == "array":
            schema["items"] = {"type": "string"}
        if self.description:
            schema["description"] = self.description
        return schema
