"""The history of agents and of the master prompt, and edits that are not published yet."""

import copy
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import m2m_changed, post_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent, MasterPrompt
from tools.plumbing.fields import JSONTextField

MASTER_PROMPT = "master-prompt"  # a subject that no agent can be named

AGENT_KEYS = (
    "name",
    "label",
    "emoji",
    "description",
    "system_prompt",
    "preset",
    "tone",
    "allowed_tools",
    "all_tools",
    "tool_groups",
    "delegates",
    "use_master_prompt",
    "max_turns",
    "output_schema",
    "starters",
    "audience",
    "groups",
    "guard_untrusted",
    "show_details",
    "keep_payloads",
    "active",
    "knowledge",
    "search_first",
    "memory",
    "knows_user",
    "hand_over_on_failure",
    "bubble_greeting",
    "bubble_colour",
    "bubble_position",
    "bubble_origins",
    "steps",
)


def agent_values(agent: Agent) -> dict[str, Any]:
    """An agent's settings as plain data, with other rows named by their natural keys."""
    related = {
        "preset": agent.preset.key if agent.preset else None,
        "tone": agent.tone.key if agent.tone else None,
        "groups": sorted(group.name for group in agent.groups.all()) if agent.pk else [],
    }
    return {key: related[key] if key in related else copy.deepcopy(getattr(agent, key)) for key in AGENT_KEYS}


class Authored(models.Model):
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("author")
    )
    note = models.CharField(_("note"), max_length=200, blank=True)
    saved_at = models.DateTimeField(_("saved"), default=timezone.now)

    class Meta:
        abstract = True


class Version(Authored):
    """Kept by name, as runs are, so it outlives its agent and a number is never used twice."""

    subject = models.CharField(max_length=60)  # an agent's name, or MASTER_PROMPT
    number = models.PositiveIntegerField(_("number"))
    values = JSONTextField()

    class Meta:
        ordering = ["subject", "-number"]
        verbose_name = _("version")
        verbose_name_plural = _("versions")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["subject", "number"], name="steward_version_number")]

    def __str__(self) -> str:
        return f"{self.subject} {self.number}"

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Any:
        """A version from before a setting existed has that setting's default."""
        row = super().from_db(*args, **kwargs)
        if "audience" in vars(row).get("values", ()):
            for key in AGENT_KEYS:
                if key not in row.values:
                    row.values[key] = Agent._meta.get_field(key).get_default()  # type: ignore[union-attr]
        return row

    @classmethod
    def latest_number(cls, subject: str) -> int:
        return cls.objects.filter(subject=subject).values_list("number", flat=True).first() or 0

    @classmethod
    def record(cls, row: Agent | MasterPrompt, author: Any = None, note: str = "") -> None:
        """Add a version, unless the row as it is stored equals the last one."""
        with transaction.atomic():
            stored = type(row).objects.select_for_update().get(pk=row.pk)
            if isinstance(stored, Agent):
                subject, values = stored.name, agent_values(stored)
            else:
                subject, values = MASTER_PROMPT, {"text": stored.text}
            last = cls.objects.filter(subject=subject).first()
            if last is None or last.values != values:
                number = last.number + 1 if last else 1
                last = cls.objects.create(
                    subject=subject, number=number, values=values, author=author, note=note
                )
            if isinstance(row, Agent):
                row.version = last.number
                Agent.objects.filter(pk=row.pk).exclude(version=last.number).update(version=last.number)


class Draft(Authored):
    """Holds only what differs, so other settings can be published meanwhile."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="draft")
    changes = JSONTextField()
    replaces = JSONTextField()  # what was published under the same keys when the draft was saved

    class Meta:
        verbose_name = _("draft")
        verbose_name_plural = _("drafts")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.agent)

    @property
    def stamp(self) -> str:
        """Tells one state of a draft from the next."""
        return str(self.saved_at.timestamp())


def leave_unrecorded(row: Agent | MasterPrompt, unrecorded: bool = True) -> None:
    """For a caller that records several writes to this object as one version."""
    vars(row)["_unrecorded"] = unrecorded


@receiver(post_save, sender=Agent)
@receiver(post_save, sender=MasterPrompt)
def _saved(instance: Agent | MasterPrompt, raw: bool = False, **_: Any) -> None:
    if raw:  # a fixture brings its own versions
        leave_unrecorded(instance)
    if not vars(instance).get("_unrecorded"):
        Version.record(instance)


@receiver(m2m_changed, sender=Agent.groups.through)
def _groups_changed(instance: models.Model, action: str, **_: Any) -> None:
    if isinstance(instance, Agent) and action.startswith("post_"):
        _saved(instance)
