import uuid
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import wording
from agents.models.conversation import Attachment, Conversation
from agents.models.money import money_field, money_text
from agents.models.snapshot import Snapshot
from agents.models.visitor import Visitor
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField

RunId = uuid.UUID | str

ACTIVE = ("queued", "running", "waiting")
IN_LINE = ("next", "aside")


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting for a person")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    class Purpose(models.TextChoices):
        ANSWER = "answer"  # someone asked an agent
        TOOL = "tool"  # someone called one tool, without a model
        INTERNAL = "internal"  # Steward's own work, such as naming a conversation

    class Standing(models.TextChoices):
        """In its conversation, where one run at a time has the floor."""

        FLOOR = ""  # it has it, or had it to the end
        NEXT = "next"  # its message waits for its turn
        ASIDE = "aside"  # it gave the floor up during a wait, and its outcome has yet to join
        JOINED = "joined"

    class Delay(models.TextChoices):
        PROVIDER_BUSY = "provider_busy", wording.MODEL_BUSY
        PROVIDER_UNAVAILABLE = "provider_unavailable", wording.MODEL_UNAVAILABLE
        TIMER = "timer", _("Waiting for a time")  # its status is "waiting", until `run_after`

    class Purged(models.TextChoices):
        """What retention has removed from a tree of runs. Only its root is marked."""

        NOTHING = ""
        DUE = "due"  # nothing yet, but its agent keeps no payloads
        PAYLOADS = "payloads"
        TEXT = "text"  # the message and the answer as well
        # The same, except for the arguments of calls whose outcome nobody has settled yet.
        PAYLOADS_HELD = "payloads_held"
        TEXT_HELD = "text_held"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.CharField(_("agent"), max_length=60)
    version = models.PositiveIntegerField(_("agent version"), null=True)
    config = models.ForeignKey(Snapshot, models.PROTECT, related_name="runs")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="steward_runs",
        verbose_name=_("user"),
        db_index=False,
    )
    visitor = models.ForeignKey(Visitor, models.PROTECT, null=True, related_name="runs")
    api_key = models.ForeignKey("steward.ApiKey", models.SET_NULL, null=True, related_name="runs")
    via = models.CharField(_("started from"), max_length=20, default="code")
    # The database has the default too, for a web process of the first release during a rolling deploy.
    purpose = models.CharField(max_length=10, choices=Purpose, default="answer", db_default="answer")
    # What a root is part of, such as "trigger 12". That job's budget holds the whole tree.
    job = models.CharField(max_length=100, blank=True, default="", db_default="")
    dry_run = models.BooleanField(_("dry run"), default=False)  # write and external tools are not executed
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="runs")
    standing = models.CharField(max_length=10, blank=True, choices=Standing, default="", db_default="")
    # A child runs in its root's worker, under the lease of the root.
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    root = models.ForeignKey("self", models.CASCADE, null=True, related_name="descendants")
    idempotency_key = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001 (empty would clash)
    request_digest = models.CharField(max_length=64, blank=True)

    message = models.TextField(_("message"), blank=True)
    # From the caller: `data`, `history`, `attachments` (ids), `page`, `timezone`. From the conversation:
    # `loaded_groups`; `place`, the position, offset and tokens of the run's own message; `opens`, if that
    # begins it; and `beside`, if other runs had stepped aside by then. `untrusted` is "message" if an
    # outsider wrote the message, or "history" if only the history is in doubt.
    input = JSONTextField(default=dict)
    attachments = models.ManyToManyField(Attachment, related_name="runs")
    untrusted = models.CharField(max_length=200, blank=True)  # where outsiders' text came from, if any did

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    answer = models.TextField(_("answer"), blank=True)
    data = JSONTextField(null=True)
    error_code = models.CharField(_("error"), max_length=50, blank=True)
    error_message = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)  # for staff
    notices = JSONTextField(null=True)  # for the person who asked, each a `code` and a `message`
    feedback = models.CharField(
        _("feedback"), max_length=4, blank=True, choices=[("up", _("Good")), ("down", _("Bad"))]
    )
    feedback_comment = models.TextField(blank=True)

    # Children included.
    input_tokens = models.PositiveBigIntegerField(_("input tokens"), default=0)
    output_tokens = models.PositiveBigIntegerField(_("output tokens"), default=0)
    cached_tokens = models.PositiveBigIntegerField(_("cached tokens"), default=0)
    cost = money_field(_("cost"), null=True, default=Decimal(0))  # null: some call had no known price
    estimated = models.BooleanField(default=False)

    run_after = models.DateTimeField(default=timezone.now)
    # Why a root is parked, and in whose line. These stay until its call is admitted.
    delay = models.CharField(max_length=30, blank=True, choices=Delay, default="", db_default="")
    awaited_provider = models.PositiveBigIntegerField(null=True)
    awaited_model = models.CharField(max_length=200, blank=True, default="", db_default="")
    lease = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    worker = models.CharField(max_length=200, blank=True)
    hand_back = models.BooleanField(default=False)  # its worker is shutting down
    revision = models.PositiveIntegerField(default=0)  # counts writes to the journal
    crashes = models.PositiveSmallIntegerField(default=0)  # since the last finished step
    active_seconds = models.FloatField(default=0)

    created_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    purged = models.CharField(max_length=15, blank=True, choices=Purged, default=Purged.NOTHING)

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        default_permissions = ("view",)
        permissions = [("cancel_run", "Can cancel anyone's run")]
        indexes = [
            models.Index(fields=["status", "run_after"], name="steward_run_due"),
            # With `parent`, the limit on runs a minute is checked in the index alone.
            models.Index(fields=["user", "-created_at", "parent"], name="steward_run_user"),
            models.Index(fields=["agent", "-created_at"], name="steward_run_agent"),
            models.Index(
                fields=["conversation"], condition=models.Q(standing__in=IN_LINE), name="steward_run_line"
            ),
            models.Index(fields=["-created_at"], condition=~models.Q(feedback=""), name="steward_run_rated"),
            models.Index(
                fields=["purged", "finished_at"], condition=models.Q(root=None), name="steward_run_retention"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"],
                condition=models.Q(status__in=ACTIVE, standing=""),
                name="steward_one_run_per_conversation",
            )
        ]

    def __str__(self) -> str:
        return f"{self.agent} {str(self.id)[:8]}"

    @property
    def finished(self) -> bool:
        return self.status not in ACTIVE

    @property
    def asker_name(self) -> str:
        """Empty for the site, and for a user who has been deleted."""
        return self.user.get_username() if self.user else str(_("a visitor")) if self.visitor_id else ""

    @property
    def spec(self) -> dict[str, Any]:
        """The fields of its agent's `AgentSpec`, as they were when it started, and as `Stored` keeps them."""
        return self.config.content["agent"]

    @property
    def answer_or_data(self) -> str:
        """For a reader that takes only text."""
        return self.answer or ("" if self.data is None else jsontext.dumps(self.data))

    @property
    def error(self) -> dict[str, str] | None:
        return {"code": self.error_code, "message": self.error_message} if self.error_code else None

    @property
    def waits_for_time(self) -> bool:
        return (self.status, self.delay) == ("waiting", "timer")

    def get_status_display(self) -> str:  # type: ignore[no-redef]
        return str(self.Delay.TIMER.label if self.waits_for_time else self.Status(self.status).label)

    @property
    def delayed_by(self) -> dict[str, str] | None:
        if self.waits_for_time:
            zone = self.input.get("timezone")
            until = self.run_after.astimezone(ZoneInfo(zone) if zone else timezone.get_default_timezone())
            return {"code": "timer", "message": wording.UNTIL % f"{until:%Y-%m-%d %H:%M} ({until.tzinfo})"}
        if not self.delay or self.status not in ("queued", "running"):
            return None
        return {"code": str(self.delay), "message": self.get_delay_display()}

    @property
    def usage(self) -> dict[str, Any]:
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cached_tokens": self.cached_tokens,
            "cost": money_text(self.cost),
            "estimated": self.estimated,
        }

    @property
    def approvals(self) -> list[Any]:
        """The pending approvals, those of child runs included."""
        if self.status != "waiting":
            return []
        root = self.root or self
        return list(root.all_approvals.filter(status="pending").order_by("created_at"))

    def usage_with(self, *others: Any) -> dict[str, Any]:
        """This run's usage fields with those of some steps added."""
        parts = [self, *others]
        costs = [part.cost for part in parts]
        return {
            "input_tokens": sum(part.input_tokens for part in parts),
            "output_tokens": sum(part.output_tokens for part in parts),
            "cached_tokens": sum(part.cached_tokens for part in parts),
            "cost": None if None in costs else sum(costs),
            "estimated": any(part.estimated for part in parts),
        }
