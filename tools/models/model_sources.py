"""A Django model that an administrator has opened to agents."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools import registry
from tools.contract import Tool
from tools.naming import Named
from tools.plumbing.fields import JSONTextField
from tools.sources.django_models import catalog
from tools.sources.django_models.exposure import Exposure
from tools.sources.django_models.publishing import check_readable
from tools.sources.django_models.reads import Aggregate, Get, Search
from tools.sources.django_models.writes import Create, Delete, Update

logger = logging.getLogger("steward.tools")


class ModelSource(Named, registry.ToolSource, models.Model):
    name = models.CharField(
        _("name"),
        max_length=50,
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9_]*\Z", _("Use lowercase letters, digits and _."))],
        help_text=_("Tools are named after it: “orders” gives search_orders, get_orders and so on."),
    )
    label = models.CharField(
        _("label"),
        max_length=100,
        blank=True,
        db_default="",
        default="",
        help_text=_("What customers read in the chat: “your orders” gives “Search your orders”."),
    )
    description = models.TextField(
        _("description"),
        blank=True,
        help_text=_("Tells the agent what these rows are and when to use them."),
    )
    active = models.BooleanField(_("active"), default=True)
    model = models.CharField(_("model"), max_length=200)
    scope = models.CharField(
        _("scope"),
        max_length=10,
        default="admin",
        choices=[
            ("admin", _("Staff see and change what the admin allows them")),
            ("owner", _("Each signed-in person sees and changes their own rows")),
            ("public", _("Everyone sees all rows, and nobody changes them")),
        ],
    )
    owner_path = models.CharField(
        _("owner"),
        max_length=200,
        blank=True,
        help_text=_("When people see their own rows: the way from a row to the person whose it is."),
    )
    permission = models.CharField(
        _("extra permission"),
        max_length=255,
        blank=True,
        help_text=_("If set, only people who also hold this permission get the tools."),
    )
    visitors = models.BooleanField(
        _("open to visitors"),
        default=False,
        db_default=False,
        help_text=_("For public rows: people who are not signed in get the tools too."),
    )
    filter = JSONTextField(
        _("filter"),
        default=dict,
        db_default=models.Value("{}"),
        blank=True,
        help_text=_('Only rows that fit, such as {"is_public": true, "published_at__lte": "now"}.'),
    )
    operations = JSONTextField(_("operations"), default=list, blank=True)
    readable_fields = JSONTextField(
        _("readable fields"),
        default=list,
        blank=True,
        help_text=_("Only these can be shown, filtered, ordered and summed. The row's key always can."),
    )
    writable_fields = JSONTextField(
        _("writable fields"), default=list, blank=True, help_text=_("These can be read as well.")
    )
    children = JSONTextField(
        _("fields of children"),
        default=list,
        db_default=models.Value("[]"),
        blank=True,
        help_text=_("Search and Get list these with each row, as an order lists its lines."),
    )
    related_rows = JSONTextField(
        _("related rows"),
        default=list,
        blank=True,
        help_text=_(
            "If a chosen field leads to another model: which of its rows people may see and point to. "
            "Not needed along the owner path, nor where the admin decides."
        ),
    )
    approval = models.CharField(
        _("approval of changes"),
        max_length=10,
        default="user",
        choices=[
            ("none", _("None, except for deleting")),
            ("user", _("The person asking confirms")),
            ("staff", _("Staff who may make that change approve")),
        ],
    )
    untrusted = models.BooleanField(
        _("text is untrusted"),
        default=True,
        help_text=_("Switch this off only if nobody but staff can write any of the readable text."),
    )
    page_size = models.PositiveSmallIntegerField(
        _("rows per page"), default=20, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    database = models.CharField(
        _("database for reading"),
        max_length=100,
        blank=True,
        help_text=_("A replica or read-only connection for search, get and aggregate."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("model source")
        verbose_name_plural = _("model sources")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        names, existing = [tool.name for tool in self.tools()], registry.all_tools(include_disabled=True)
        for name in names:
            if name in existing and existing[name].source != "model":
                raise ValidationError({"name": _("There is already a tool named %s.") % name})
        if self.permission and self.permission not in catalog.permissions():
            raise ValidationError({"permission": _("This site has no such permission.")})
        if not self.untrusted and (writer := self._written_by_customers()):
            message = _("Customers write this text through the source %s, so it must stay untrusted.")
            raise ValidationError({"untrusted": message % writer})

    def _written_by_customers(self) -> "ModelSource | None":
        columns = Exposure(self).shown
        texts = {
            (column.field.model._meta.label, column.field.name) for column in columns if column.is_free_text
        }
        for other in ModelSource.objects.filter(scope="owner").exclude(name=self.name):
            if any((other.model, name) in texts for name in other.writable_fields):
                return other
        return None

    def check_publisher(self, user: Any) -> None:
        """Raises `PermissionDenied` for all but superusers, and `ValidationError` for data beyond theirs."""
        if user is None or not (user.is_active and getattr(user, "is_superuser", False)):
            raise PermissionDenied(_("Only a superuser can add or change a tool source."))
        check_readable(Exposure(self), user)

    def tools(self) -> list[Tool]:
        """Raises `ValidationError` if the settings do not fit the models."""
        exposure = Exposure(self)
        operations: list[Any] = [Search, Get, Aggregate, Create, Update, Delete]
        return [operation(exposure) for operation in operations if operation.verb in self.operations]

    @classmethod
    def load_tools(cls, active: bool = True) -> Iterator[Tool]:
        for source in cls.objects.filter(active=active):
            try:
                yield from source.tools()
            except ValidationError as error:
                logger.warning("The model source %s gives no tools: %s", source, " ".join(error.messages))
