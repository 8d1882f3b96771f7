"""What administrators decide about tools, wherever those are defined."""

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools.contract import APPROVALS
from tools.naming import Named
from tools.plumbing.fields import JSONTextField


class ToolPolicy(models.Model):
    tool = models.CharField(_("tool"), max_length=64, unique=True)
    enabled = models.BooleanField(
        _("enabled"), default=True, help_text=_("No agent is offered, or can call, a tool that is off.")
    )
    approval = models.CharField(
        _("least approval"),
        max_length=8,
        default="none",
        choices=[
            ("none", _("As the tool declares")),
            ("user", _("The person who asked confirms")),
            ("staff", _("Staff approve")),
        ],
        help_text=_("Applies where it is stricter than the tool's own rule. It never loosens that rule."),
    )

    class Meta:
        verbose_name = _("tool policy")
        verbose_name_plural = _("tool catalogue")
        ordering = ["tool"]
        constraints = [
            models.CheckConstraint(condition=models.Q(approval__in=APPROVALS), name="steward_policy_approval")
        ]

    def __str__(self) -> str:
        return self.tool


class ToolGroup(Named, models.Model):
    name = models.SlugField(_("name"), max_length=64, unique=True)
    description = models.TextField(
        _("description"), blank=True, help_text=_("Tells the model what these tools are for.")
    )
    tools = JSONTextField(_("tools"), default=list, blank=True)
    on_demand = models.BooleanField(
        _("on demand"),
        default=False,
        help_text=_("The model sees only the description until it asks for these tools."),
    )

    class Meta:
        verbose_name = _("tool group")
        verbose_name_plural = _("tool groups")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not isinstance(self.tools, list) or not all(isinstance(name, str) for name in self.tools):
            raise ValidationError({"tools": _("Enter a list of tool names.")})
