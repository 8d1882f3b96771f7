"""An MCP server that an administrator registers, and what they decided about each of its tools."""

import re
from collections.abc import Iterator
from typing import Any

import jsonschema
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tools.contract import NotConnected, Tool, ToolError
from tools.models.remote_sources import (
    APPROVAL_CHOICES,
    RemoteSource,
    prefixed_name,
    validate_address,
    validate_name,
)
from tools.naming import Named
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField
from tools.sources import mcp
from tools.validation import validator_for


class McpServer(RemoteSource):
    name = models.CharField(
        _("name"),
        max_length=24,
        unique=True,
        validators=[validate_name],
        help_text=_("Goes before the name of each tool: with crm, the tool search becomes crm__search."),
    )
    url = models.CharField(
        _("address"),
        max_length=2000,
        validators=[validate_address],
        help_text=_("A Streamable HTTP endpoint, often ending in /mcp. Changing it clears the secrets."),
    )
    listed_at = models.DateTimeField(_("tools last listed"), null=True, editable=False)
    last_error = models.TextField(_("last error"), blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    @classmethod
    def load_tools(cls, active: bool = True) -> Iterator[Tool]:
        is_on = models.Q(server__active=True, enabled=True, offered=True)
        rows = McpTool.objects.filter(is_on if active else ~is_on)
        return (mcp.McpServerTool(row.server, row) for row in rows.select_related("server"))

    def refresh_tools(self, user: Any = None) -> None:
        """Store the server's current list. Raises `ToolError`, and then leaves the tools as they were.

        Where each user connects their own account, it is listed with that of `user`.
        """
        this = McpServer.objects.filter(pk=self.pk)
        try:
            definitions, unusable = mcp.list_tools(self, user)
        except NotConnected:
            raise  # which is no fault of the server's
        except ToolError as error:
            this.update(last_error=str(error))
            raise
        self.last_error = unusable and f"Left out, because their definitions are not valid: {unusable}"
        with transaction.atomic(using=self._state.db):
            # First, so that refreshes take turns.
            this.update(last_error=self.last_error, listed_at=timezone.now())
            known = {row.name: row for row in McpTool.objects.filter(server=self)}
            for name, definition in definitions.items():
                (known.get(name) or McpTool(server=self, name=name)).record(definition)
            gone = self.tools.exclude(name__in=definitions)
            gone.filter(enabled=False).delete()
            gone.update(offered=False)  # kept, as the server may have left them out only for a moment


class McpTool(Named, models.Model):
    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    name = models.CharField(_("name on the server"), max_length=mcp.MAX_REMOTE_NAME)
    definition = JSONTextField(_("definition"))
    enabled = models.BooleanField(_("enabled"), default=False)
    effect = models.CharField(
        _("effect"),
        max_length=10,
        choices=[("external", _("Acts outside")), ("read", _("Only reads"))],
        default="external",
    )
    approval = models.CharField(_("who approves"), max_length=10, choices=APPROVAL_CHOICES, default="user")
    trusted = models.BooleanField(
        _("trust replies"), default=False, help_text=_("Tick only if no outsider can write what it returns.")
    )
    outbound = models.BooleanField(
        _("arguments reach outsiders"),
        default=False,
        db_default=False,
        help_text=_("Tick for a read that fetches an address or searches the web."),
    )
    offered = models.BooleanField(default=True, editable=False)
    # What was enabled before the server changed it; kept until someone enables the new definition.
    reviewed_definition = JSONTextField(null=True, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("MCP tool")
        verbose_name_plural = _("MCP tools")
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="steward_mcp_tool_name")]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        if self.enabled:
            self.reviewed_definition = None
        super().save(**options)

    def clean(self) -> None:
        if not isinstance(self.definition, dict) or not isinstance(self.definition.get("inputSchema"), dict):
            raise ValidationError(_("The definition must be a JSON object with an inputSchema."))
        if not self.enabled:
            return
        schema = self.definition["inputSchema"]
        try:
            validator_for(schema)
        except jsonschema.SchemaError:
            raise ValidationError(_("This tool cannot be enabled: its schema is not valid.")) from None
        if schema.get("type") != "object" or _refers_outside(schema):
            raise ValidationError(
                _("This tool cannot be enabled: its schema is not a self-contained object.")
            )

    def record(self, definition: dict[str, Any]) -> None:
        """Every decision was about the old definition, so a new one starts from the strictest again."""
        if jsontext.digest(definition) != self.fingerprint:
            if self.enabled:
                self.reviewed_definition = self.definition
            self.enabled, self.effect, self.approval, self.trusted = False, "external", "user", False
        elif self.offered:
            return
        self.definition, self.offered = definition, True
        self.save()

    @property
    def fingerprint(self) -> str:
        return jsontext.digest(self.definition)

    @property
    def tool_name(self) -> str:
        return prefixed_name(self.server.name, self.name)


def _refers_outside(schema: Any) -> bool:
    """Such a reference is never fetched, so the arguments could not be checked."""
    return bool(re.search(r'"\$(ref|dynamicRef)": "(?!#)', jsontext.dumps(schema)))
