from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent

# The names that the MCP server uses itself.
AGENT_PREFIX, LIST_AGENTS, GET_RUN = "ask_", "list_agents", "get_run"


class PublishedTool(models.Model):
    """A tool that MCP clients may call directly, with no agent in between."""

    tool = models.CharField(_("tool"), max_length=200, unique=True)
    alias = models.CharField(
        _("published as"),
        max_length=64,
        blank=True,
        validators=[RegexValidator(r"^[A-Za-z0-9_-]+\Z", _("Use letters, digits, underscores and hyphens."))],
        help_text=_("The name that clients see. By default, the tool's own."),
    )
    audience = models.CharField(
        _("audience"),
        max_length=10,
        choices=[choice for choice in Agent.Audience.choices if choice[0] != "visitors"],  # MCP takes a key
        default=Agent.Audience.STAFF,
        help_text=_("They also need the permissions that the tool takes."),
    )
    groups = models.ManyToManyField(
        "auth.Group", blank=True, related_name="steward_published_tools", verbose_name=_("groups")
    )
    active = models.BooleanField(_("active"), default=True)

    class Meta:
        ordering = ["tool"]
        verbose_name = _("published tool")
        verbose_name_plural = _("published tools")

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.alias or self.tool

    def clean(self) -> None:
        if self.name.startswith(AGENT_PREFIX) or self.name in (LIST_AGENTS, GET_RUN):
            text = _("The MCP server keeps list_agents, get_run and ask_… for itself. Choose another name.")
            raise ValidationError({"alias": text})
        namesakes = PublishedTool.objects.filter(Q(alias=self.name) | Q(alias="", tool=self.name))
        if self.name and namesakes.exclude(pk=self.pk).exclude(tool=self.tool).exists():
            raise ValidationError({"alias": _("Another tool is published under this name.")})
