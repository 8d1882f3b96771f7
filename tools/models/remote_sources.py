"""What HTTP tools and MCP servers both state: an address, headers with secrets, and who may use them."""

import hashlib
import re
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, router
from django.utils.translation import gettext_lazy as _

from tools.http.addresses import is_within, refuse_private_url, validate_url
from tools.naming import Named
from tools.registry import ToolSource
from tools.secrets import SecretField
from tools.signin.models import SignIn
from tools.sources.templates import placeholders

SECRET_FIELDS = ("secret", "second_secret")
MAX_NAME = 64  # what model providers accept
HEADER_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
APPROVAL_CHOICES = [
    ("none", _("Nobody")),
    ("user", _("The person who asked")),
    ("staff", _("A member of staff")),
]

_RESERVED_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade"}
_CREDENTIAL_HEADER = re.compile(r"authorization|cookie|api.?key|token|secret|password", re.IGNORECASE)

# Two underscores in a row are kept for the names of MCP tools and of tools imported from OpenAPI.
validate_name = RegexValidator(
    r"^[a-z][a-z0-9]*(_[a-z0-9]+)*\Z", _("Use lower-case words joined by single underscores.")
)


def prefixed_name(prefix: str, name: str) -> str:
    """A tool's name. One that had to be altered ends in a hash, so that it stays apart from similar ones."""
    whole = f"{prefix}__{name}"
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    if valid == whole and len(whole) <= MAX_NAME:
        return whole
    return f"{valid[: MAX_NAME - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def validate_address(url: str) -> None:
    validate_url(url)
    if re.search(r"[\s#\\]", url):
        raise ValidationError(_("The address must not contain a space, a backslash or a #."))
    if placeholders(url) & set(SECRET_FIELDS):
        raise ValidationError(_("A secret can go only in a header, because servers log addresses."))


def validate_headers(text: str) -> None:
    seen: set[str] = set()
    for name, value in _header_lines(text):
        if not (re.fullmatch(HEADER_NAME, name) and value and value.isascii() and value.isprintable()):
            raise ValidationError(_("Write each header on its own line as Name: value, in plain ASCII."))
        if name.lower() in _RESERVED_HEADERS | seen:
            raise ValidationError(_("%(name)s is set automatically or given twice."), params={"name": name})
        if placeholders(value) - set(SECRET_FIELDS):
            raise ValidationError(_("Only {secret} and {second_secret} can be filled in to a header."))
        if _CREDENTIAL_HEADER.search(name) and not placeholders(value):
            raise ValidationError(
                _("Write {secret} in the %(name)s header and enter the value as the secret."),
                params={"name": name},
            )
        seen.add(name.lower())


def validate_permission(label: str) -> None:
    app_label, _dot, codename = label.partition(".")
    permissions = apps.get_model("auth", "Permission").objects
    if not permissions.filter(content_type__app_label=app_label, codename=codename).exists():
        raise ValidationError(_("There is no permission %(label)s."), params={"label": label})


def _header_lines(text: str) -> list[tuple[str, str]]:
    lines = (line.partition(":") for line in text.splitlines() if line.strip())
    return [(name.strip(), value.strip()) for name, _colon, value in lines]


class RemoteSource(Named, ToolSource, models.Model):
    name: Any  # each kind of source explains its own name and address
    url: Any

    active = models.BooleanField(_("active"), default=True)
    audience = models.CharField(
        _("who may use it"),
        max_length=20,
        choices=[
            ("staff", _("Staff")),
            ("permission", _("Holders of a permission")),
            ("users", _("Every signed-in user")),
            ("anyone", _("Every signed-in user, and runs that have no user")),
            ("visitors", _("Everyone, visitors who are not signed in too")),
        ],
        help_text=_("Requests carry the site's credentials, unless each user connects their own account."),
    )
    permission = models.CharField(
        _("permission"),
        max_length=255,
        blank=True,
        validators=[validate_permission],
        help_text=_("Only with “Holders of a permission”."),
    )
    approver_permission = models.CharField(
        _("approver's permission"),
        max_length=255,
        blank=True,
        validators=[validate_permission],
        help_text=_("Where staff approve a call, they must also hold this."),
    )
    sign_in = models.ForeignKey(
        SignIn,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="%(class)ss",
        verbose_name=_("sign-in"),
        help_text=_("For a service that uses OAuth. For a fixed key, write a header instead."),
    )
    headers = models.TextField(
        _("headers"),
        blank=True,
        validators=[validate_headers],
        help_text=_("One on each line, for example: Authorization: Bearer {secret}"),
    )
    secret = SecretField(_("secret"), blank=True)
    second_secret = SecretField(_("second secret"), blank=True)
    timeout_seconds = models.PositiveSmallIntegerField(
        _("time limit in seconds"), default=20, validators=[MinValueValidator(1), MaxValueValidator(300)]
    )

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.name)

    def save(self, **options: Any) -> None:
        """A secret belongs to the address it was entered for; one entered with the new address stays."""
        fields = options.get("update_fields")
        if self.pk and (fields is None or "url" in fields):
            database = options.get("using") or router.db_for_write(type(self), instance=self)
            rows: models.QuerySet[Any] = type(self)._base_manager.using(database)
            moved = rows.filter(pk=self.pk).exclude(url=self.url)
            for stored in moved.values(*SECRET_FIELDS):
                for name, token in stored.items():
                    if getattr(self, name) == token:
                        setattr(self, name, "")
                if fields is not None:
                    options["update_fields"] = {*fields, *SECRET_FIELDS}
        super().save(**options)

    def clean(self) -> None:
        if self.audience == "permission" and not self.permission:
            raise ValidationError({"permission": _("Choose the permission.")})
        if self.audience != "permission" and self.permission:
            raise ValidationError({"permission": _("Choose “Holders of a permission” too, or clear this.")})
        refuse_private_url(self)
        if self.sign_in:
            self._clean_sign_in(self.sign_in)

    def _clean_sign_in(self, sign_in: SignIn) -> None:
        if self.url and not is_within(self.url, sign_in.url):
            message = _("This sign-in is only for addresses that begin with %s.") % sign_in.url
            raise ValidationError({"sign_in": message})
        if any(name.lower() == "authorization" for name, _value in self.header_lines()):
            raise ValidationError({"headers": _("The sign-in sets the Authorization header. Remove it.")})
        if sign_in.is_personal and self.audience in ("anyone", "visitors"):
            message = _("Only signed-in users can connect an account. Choose a narrower audience.")
            raise ValidationError({"audience": message})

    def header_lines(self) -> list[tuple[str, str]]:
        return _header_lines(self.headers)

    @property
    def lacks_secret(self) -> bool:
        return not all(getattr(self, name, "") for name in placeholders(self.headers))
