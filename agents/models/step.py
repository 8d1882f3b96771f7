from decimal import Decimal

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.money import money_field
from agents.models.run import Run
from agents.models.snapshot import Snapshot
from agents.models.step_kind import StepKind, kind_choices
from tools.plumbing.fields import JSONTextField

CONVERSATION_EXCHANGE = 0
OPEN = ("running", "waiting")


class Step(models.Model):
    """One entry of a run's journal, which is also its log. Its kind says what `input` and `output` hold.

    A step stores only what is new, and refers to messages and to snapshots of the prompt, so that the log
    grows linearly with a conversation.
    """

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for approval")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")
        UNKNOWN = "unknown", _("Outcome unknown")

    class Settlement(models.TextChoices):
        HAPPENED = "happened", _("It happened")
        DID_NOT_HAPPEN = "did_not_happen", _("It did not happen")

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    position = models.PositiveIntegerField()
    kind = models.CharField(_("kind"), max_length=10, choices=kind_choices)
    key = models.CharField(_("name"), max_length=200)  # a tool's name, a step's key, a model call's action
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.RUNNING)
    # The exchange with a model that it belongs to: the conversation, a stateless `ask`, or none.
    exchange = models.PositiveIntegerField(null=True, db_column="thread")
    input = JSONTextField(default=dict)
    output = JSONTextField(default=dict)
    error_code = models.CharField(_("error"), max_length=50, blank=True)
    error_message = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)  # for staff
    started_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    duration_ms = models.PositiveBigIntegerField(_("duration, ms"), null=True)

    agent = models.CharField(_("agent"), max_length=100)
    module = models.CharField(_("module"), max_length=100, blank=True)
    action = models.CharField(_("action"), max_length=100, blank=True)
    preset = models.CharField(_("preset"), max_length=100, blank=True)
    model = models.CharField(_("model"), max_length=200, blank=True)
    provider_id = models.PositiveBigIntegerField(null=True)  # no foreign key: the log outlives a provider
    prompt = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="steps")
    input_tokens = models.PositiveIntegerField(_("input tokens"), default=0)
    output_tokens = models.PositiveIntegerField(_("output tokens"), default=0)
    cached_tokens = models.PositiveIntegerField(_("cached tokens"), default=0)
    reasoning_tokens = models.PositiveIntegerField(_("reasoning tokens"), default=0)
    cost = money_field(_("cost"), null=True, default=Decimal(0))
    estimated = models.BooleanField(_("estimated"), default=False)

    effect = models.CharField(_("effect"), max_length=10, blank=True)
    child = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="parent_step")
    settlement = models.CharField(_("settled as"), max_length=20, blank=True, choices=Settlement)
    settlement_note = models.TextField(blank=True)
    settled_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="steward_settled_steps"
    )
    settled_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("call")
        verbose_name_plural = _("calls")
        default_permissions = ()  # `view_run` covers the whole log
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="steward_step_order")]
        indexes = [
            models.Index(fields=["kind", "key", "-started_at"], name="steward_step_key"),
            models.Index(
                fields=["-started_at"], condition=models.Q(status="failed"), name="steward_step_failed"
            ),
            models.Index(
                fields=["started_at"],
                condition=models.Q(status="unknown", settlement=""),
                name="steward_step_unsettled",
            ),
            models.Index(fields=["run"], condition=models.Q(status__in=OPEN), name="steward_step_open"),
        ]

    def __str__(self) -> str:
        return f"{self.position}. {self.kind} {self.key}"

    @property
    def behaviour(self) -> StepKind:
        return StepKind.known.get(self.kind) or StepKind()

    def get_status_display(self) -> str:  # type: ignore[no-redef]
        own = self.status == "running" and self.behaviour.running_label
        return str(own or self.Status(self.status).label)

    @property
    def has_usage(self) -> bool:
        return self.behaviour.is_model_call or bool(self.preset)

    @property
    def label(self) -> str:
        return self.input.get("label", self.key)

    @property
    def idempotency_key(self) -> str:
        return f"{self.run_id}-{self.position}"

    @property
    def thread(self) -> int | None:
        """The released name of `exchange`."""
        return self.exchange

    @property
    def finished(self) -> bool:
        return self.status not in OPEN

    def close(self, status: str, code: str = "", message: str = "", detail: str = "") -> None:
        self.status, self.error_code, self.error_message, self.error_detail = status, code, message, detail
        self.duration_ms = max(0, round((timezone.now() - self.started_at).total_seconds() * 1000))
