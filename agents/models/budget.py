from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from agents.models.money import money_field, money_text
from agents.models.provider import Preset
from tools.plumbing.fields import JSONTextField

TARGETS = ("agent", "preset", "group", "key")  # the scopes that name something, and the fields that do
# Only a job's own budget has this scope or this period. They are no choices, so no form or file takes them.
JOB, TOTAL = "job", "total"


class Budget(models.Model):
    class Scope(models.TextChoices):
        SITE = "site", _("The whole site")
        AGENT = "agent", _("An agent")
        PRESET = "preset", _("A preset")
        GROUP = "group", _("A group, together")
        KEY = "key", _("An API key")
        USER = "user", _("Each user")
        VISITORS = "visitors", _("All visitors, together")

    class Period(models.TextChoices):
        RUN = "run", _("per run")
        DAY = "day", _("per day")
        MONTH = "month", _("per month")

    scope = models.CharField(_("applies to"), max_length=10, choices=Scope)
    agent = models.CharField(_("agent"), max_length=60, blank=True)
    preset = models.ForeignKey(
        Preset, models.CASCADE, null=True, blank=True, related_name="budgets", verbose_name=_("preset")
    )
    group = models.ForeignKey(
        "auth.Group",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="steward_budgets",
        verbose_name=_("group"),
    )
    key = models.ForeignKey(
        "steward.ApiKey",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="budgets",
        verbose_name=_("API key"),
    )
    period = models.CharField(_("period"), max_length=10, choices=Period, default=Period.DAY)
    cost = money_field(_("US dollars"), null=True, blank=True)
    tokens = models.PositiveBigIntegerField(_("tokens"), null=True, blank=True)
    # Steward made it, to cap visitors until staff give them a budget. Saving it makes it theirs.
    is_default = models.BooleanField(default=False, db_default=False, editable=False)
    # The `Run.job` of the runs that it holds, and what people call that job.
    job = models.CharField(max_length=100, null=True, unique=True, editable=False)  # noqa: DJ001 (empty would clash)
    label = models.CharField(_("belongs to"), max_length=200, default="", db_default="", editable=False)

    class Meta:
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")
        constraints = [
            models.CheckConstraint(
                condition=models.Q(cost__isnull=False) | models.Q(tokens__isnull=False),
                name="steward_budget_has_limit",
                violation_error_message=_("Give a limit in money, in tokens or in both."),
            ),
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="steward_one_default_budget"
            ),
        ]

    def __str__(self) -> str:
        limits = [f"${money_text(self.cost)}"] if self.cost is not None else []
        limits += [f"{self.tokens} tokens"] if self.tokens is not None else []
        target = self.label or getattr(self, self.scope, None) or self.get_scope_display()
        period = _("in all") if self.period == TOTAL else self.get_period_display()
        return f"{target}: {' / '.join(limits)} {period}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        """In a transaction, with the counting that `accounting.edits` does on its signals."""
        fields = kwargs.get("update_fields")
        if fields is None or "scope" in fields:  # a former target would still narrow it, or take it along
            others = [name for name in TARGETS if name != self.scope]
            for name in others:
                setattr(self, name, "" if name == "agent" else None)
            kwargs["update_fields"] = fields and [*fields, *others]
        with transaction.atomic():
            super().save(*args, **kwargs)
            if self.caps_visitors and not self.is_default:
                Budget.objects.filter(is_default=True).delete()

    @property
    def caps_visitors(self) -> bool:
        return self.scope == "visitors" and self.period != "run"

    def clean(self) -> None:
        self.is_default = False
        errors: dict[str, Any] = {}
        for field in TARGETS:
            if self.scope == field and not getattr(self, field):
                errors[field] = _("This budget needs one.")
            elif self.scope != field and getattr(self, field):
                errors[field] = _("Leave this empty: the budget applies to something else.")
        if errors:
            raise ValidationError(errors)

    @property
    def target(self) -> Any:
        """The name of its agent or job, or the primary key of its preset, group or API key."""
        return self.serializable_value(self.scope) if self.scope in (*TARGETS, JOB) else None

    def share(self, cost: Decimal, tokens: int) -> float:
        """How much of the budget these amounts fill; 1 or more is all of it."""
        pairs: list[tuple[Any, Any]] = [(cost, self.cost), (tokens, self.tokens)]
        return max(float(used / limit) if limit else 1.0 for used, limit in pairs if limit is not None)

    def period_start(self, day: date) -> date:
        if self.period == TOTAL:
            return date.min
        return day.replace(day=1) if self.period == "month" else day

    def renews_on(self, day: date) -> date:
        if self.period == TOTAL:
            return date.max
        return self.period_start(self.period_start(day) + timedelta(days=32 if self.period == "month" else 1))


class BudgetUse(models.Model):
    """The running total of one budget in one period, so that a check reads one row."""

    budget = models.ForeignKey(Budget, models.CASCADE, related_name="uses", db_index=False)
    start = models.DateField()
    # What is counted: the budget's scope, target and period, and for "each user" the user's key.
    subject = models.CharField(max_length=255)
    cost = money_field(default=Decimal(0))
    tokens = models.BigIntegerField(default=0)
    reserved_cost = money_field(default=Decimal(0))
    reserved_tokens = models.BigIntegerField(default=0)

    worth_a_mail = True  # false for most of the counts that one edit takes past a mark together

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["budget", "start", "subject"], name="steward_one_use_per_period")
        ]

    def __str__(self) -> str:
        return f"{self.subject} from {self.start}"

    @property
    def share(self) -> float:
        return self.budget.share(self.cost, self.tokens)


class Spending(models.Model):
    """Daily totals of model calls. They hold no text, and outlive the log."""

    id = models.CharField(max_length=32, primary_key=True)  # a hash of what it counts
    day = models.DateField(_("day"), db_index=True)
    agent = models.CharField(_("agent"), max_length=100)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="steward_spending"
    )
    key = models.ForeignKey("steward.ApiKey", models.SET_NULL, null=True, related_name="spending")
    preset = models.CharField(_("preset"), max_length=100)
    model = models.CharField(_("model"), max_length=200)
    module = models.CharField(_("module"), max_length=100)
    action = models.CharField(_("action"), max_length=100)
    calls = models.BigIntegerField(default=0)
    failed_calls = models.BigIntegerField(default=0)
    unpriced_calls = models.BigIntegerField(default=0)
    estimated_calls = models.BigIntegerField(default=0)
    duration_ms = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    cost = money_field(default=Decimal(0))  # of the calls that had a price
    # What budgets go by: the run's agent and its ancestors', the preset's id, and the user's groups then.
    tags = models.TextField(default="", db_default="")
    job = models.CharField(max_length=100, default="", db_default="")
    # While it takes calls: each `BudgetUse` that they add to, with its budget's limits.
    uses = JSONTextField(null=True)

    class Meta:
        default_permissions = ()
        verbose_name = verbose_name_plural = _("spending")
        indexes = [models.Index(fields=["job", "day"], name="steward_spending_job")]

    def __str__(self) -> str:
        return f"{self.day} {self.agent} {self.model}"
