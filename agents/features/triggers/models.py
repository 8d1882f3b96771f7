import uuid
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, validate_email
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.triggers import cron
from agents.models import Run
from agents.models.due_row import DueRow
from agents.models.money import money_field
from tools import secrets
from tools.plumbing.fields import JSONTextField
from tools.sources.django_models import catalog

ROW_EVENTS = ("create", "change")
# The settings that only some events have.
EVENTS_OF = {
    "model": ROW_EVENTS,
    "fields": ROW_EVENTS,
    "watch": ("change",),
    "filter": ROW_EVENTS,
    "write_back": ROW_EVENTS,
    "schedule": ("schedule",),
    "timezone": ("schedule",),
}
MIN_SECRET_CHARS = 20
MAX_RECIPIENTS = 20


def validate_names(value: Any) -> None:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise ValidationError(_("Give a list of field names."))


def validate_addresses(value: Any) -> None:
    if not isinstance(value, list) or len(value) > MAX_RECIPIENTS:
        raise ValidationError(_("Give a list of up to %d email addresses.") % MAX_RECIPIENTS)
    for address in map(str, value):
        try:
            validate_email(address)
        except ValidationError:
            raise ValidationError(_("“%s” is not an email address.") % address) from None


class Trigger(models.Model):
    class Event(models.TextChoices):
        CREATE = "create", _("A row is created")
        CHANGE = "change", _("Fields of a row change")
        SCHEDULE = "schedule", _("On a schedule")
        REQUEST = "request", _("Another system posts to an address")

    class Pause(models.TextChoices):
        FAILURES = "failures"  # until someone resumes it
        BUDGET = "budget"  # until the next day
        OBSTACLE = "obstacle"  # until its user, agent and fields are there again

    name = models.CharField(
        _("name"),
        max_length=60,
        unique=True,
        validators=[RegexValidator(r"^[A-Za-z0-9_-]+\Z", _("Use only letters, digits, _ and -."))],
    )
    active = models.BooleanField(
        _("active"), default=True, help_text=_("What happens while this is off never starts a run.")
    )
    event = models.CharField(_("when"), max_length=10, choices=Event, default=Event.SCHEDULE.value)
    model = models.CharField(_("kind of row"), max_length=200, blank=True)  # such as "shop.Ticket"
    fields = JSONTextField(
        _("fields to send"),
        default=list,
        blank=True,
        validators=[validate_names],
        help_text=_("The agent gets these, and the row's key."),
    )
    watch = JSONTextField(
        _("fields to watch"),
        default=list,
        blank=True,
        validators=[validate_names],
        help_text=_("With none chosen, those that are sent."),
    )
    filter = JSONTextField(
        _("filter"),
        default=dict,
        blank=True,
        help_text=_('Only rows that fit once they are saved, such as {"resolved": false}.'),
    )
    schedule = models.CharField(
        _("cron line"),
        max_length=200,
        blank=True,
        validators=[cron.validate_line],
        help_text=_("Minute, hour, day, month and weekday."),
    )
    timezone = models.CharField(_("time zone"), max_length=64, blank=True, validators=[cron.validate_zone])
    agent = models.CharField(_("agent"), max_length=60)
    message = models.TextField(_("message"), blank=True, max_length=10_000)
    run_as = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="steward_triggers",
        verbose_name=_("run as"),
        help_text=_("The agent sees and changes only what this user may."),
    )
    write_back = JSONTextField(
        _("write back"),
        default=dict,
        blank=True,
        help_text=_("For each field to fill in, the key of the agent's output that holds its value."),
    )
    mail_to = JSONTextField(
        _("mail the answer to"),
        default=list,
        blank=True,
        validators=[validate_addresses],
        help_text=_("One address on each line."),
    )
    budget_cost = money_field(_("dollars at most"), null=True, blank=True)
    budget_tokens = models.PositiveBigIntegerField(_("tokens at most"), null=True, blank=True)
    budget_period = models.CharField(
        _("for each"), max_length=5, choices=[("day", _("Day")), ("month", _("Month"))], default="day"
    )
    secret = secrets.SecretField(blank=True, editable=False)
    owner = models.ForeignKey(  # who added it in the admin
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="steward_own_triggers",
    )

    # Workers keep these with `update`, and `save` leaves them as they are stored.
    STATE = ("next_at", "failures", "paused", "paused_at", "pause_reason", "tell_at")
    next_at = models.DateTimeField(null=True, editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False)  # in a row
    paused = models.CharField(max_length=10, blank=True, choices=Pause, editable=False)
    paused_at = models.DateTimeField(null=True, editable=False)
    pause_reason = models.TextField(blank=True, editable=False)
    tell_at = models.DateTimeField(null=True, editable=False)  # when to try mailing its owner about the pause

    class Meta:
        ordering = ["name"]
        verbose_name = _("trigger")
        verbose_name_plural = _("triggers")

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        own = Trigger.objects.filter(pk=self.pk)
        if stored := own.select_for_update(no_key=True).first():
            vars(self).update({name: getattr(stored, name) for name in self.STATE})
        super().save(*args, **kwargs)
        saved = own.first() or self  # `update_fields` may have left some out
        if stored is None or stored._timing != saved._timing:
            self.next_at = saved.next_time()
            Trigger.objects.filter(pk=self.pk).update(next_at=self.next_at)

    def clean(self) -> None:
        """What needs the agent or the user's rights is in `checking`."""
        errors: dict[str, Any] = {}
        for name, events in EVENTS_OF.items():
            if getattr(self, name) and self.event not in events:
                errors[name] = _("This is only for the event %s.") % " or ".join(events)
        needed = ["model", "fields"] if self.is_on_rows else ["schedule"] if self.event == "schedule" else []
        needed += ["run_as"] * self.active
        errors |= {name: _("This is required.") for name in needed if not getattr(self, name)}
        if errors:
            raise ValidationError(errors)

    @property
    def _timing(self) -> tuple[Any, ...]:
        return self.active, self.event, self.schedule, self.timezone

    def next_time(self) -> Any:
        if not (self.active and self.event == "schedule" and self.schedule):
            return None
        return next(cron.times(self.schedule, self.timezone, timezone.now()), None)

    @property
    def is_on_rows(self) -> bool:
        return self.event in ROW_EVENTS

    @property
    def row_model(self) -> Any:
        """None if it is gone, or closed to agents."""
        model = next((each for each in apps.get_models() if each._meta.label == self.model), None)
        return (
            model if model and not catalog.is_closed(model) and catalog.Column(model._meta.pk).kind else None
        )

    @property
    def watched(self) -> list[str]:
        return (self.watch or self.fields) if self.event == "change" else []

    @property
    def job(self) -> str:
        return f"trigger {self.pk}"


class Firing(DueRow):
    """One occasion for a trigger's run. As a `DueRow` it stands for what follows that run."""

    class Cause(models.TextChoices):
        EVENT = "event"
        HAND = "hand", _("Run by hand")
        TRIAL = "trial", _("Trial")

    class Outcome(models.TextChoices):
        WAITING = "waiting", _("Not started")
        RUNNING = "running", _("Under way")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # No constraint: it is checked at the commit, so deleting a trigger could fail a host's save.
    trigger = models.ForeignKey(
        Trigger, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="firings"
    )
    cause = models.CharField(max_length=5, choices=Cause, default=Cause.EVENT)
    identity = models.CharField(max_length=120, null=True)  # noqa: DJ001 (a due time, a request or a click)
    chain = JSONTextField(default=list)  # the ids of the triggers that led to it
    model = models.CharField(max_length=200, blank=True)
    key = models.TextField(blank=True)  # of the row
    label = models.CharField(max_length=200, blank=True)  # of the row, once its run has started
    # A digest of each field to write back, as it was at the save. None if the row could not be looked at.
    before = JSONTextField(null=True)
    plan = JSONTextField(null=True)  # while its run lasts: the `mapping` and `snapshot` for the write-back
    data = JSONTextField(null=True)  # a request's JSON, until its run has succeeded
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="firing")
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.WAITING)
    note = models.TextField(blank=True)
    written = JSONTextField(null=True)  # a `records.Result`: what was written, kept or proposed
    due_at = models.DateTimeField(null=True, default=None)  # none before its run has started

    class Meta:
        verbose_name = _("firing")
        verbose_name_plural = _("firings")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["trigger", "identity"], name="steward_firing_once")]
        indexes = [
            models.Index(fields=["trigger", "created_at"], name="steward_firing_log"),
            models.Index(fields=["outcome", "trigger", "created_at"], name="steward_firing_line"),
            models.Index(fields=["due_at"], condition=models.Q(status="pending"), name="steward_firing_due"),
        ]

    def __str__(self) -> str:
        return f"Firing {str(self.id)[:8]}"
