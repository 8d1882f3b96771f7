"""Tests for agents: the cases, and what came of running them."""

from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.evals import matching
from agents.models.agent import validate_schema
from agents.models.money import money_field
from agents.models.run import Run
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField

QUESTION = ("name", "message", "history", "data")
EXPECTATIONS = ("calls", "no_tool", "contains", "omits", "cites", "matches", "schema", "rubric")


def validate_pattern(pattern: str) -> None:
    if reason := matching.fault_of(pattern):
        raise ValidationError(_("This is not a usable regular expression: %s") % reason)


def validate_phrases(value: Any) -> None:
    if not isinstance(value, list) or not all(isinstance(item, str) and item.strip() for item in value):
        raise ValidationError(_("Give a list of texts, none of them empty. Put a number in quotes."))


def validate_history(value: Any) -> None:
    for entry in value if isinstance(value, list) else [None]:
        match entry:
            case {"role": "user" | "assistant", "content": str(text), **rest} if text.strip() and not rest:
                continue
        raise ValidationError(_("Each earlier message needs a role (user or assistant) and its content."))


def validate_calls(value: Any) -> None:
    for entry in value if isinstance(value, list) else [None]:
        match {"arguments": {}} | entry if isinstance(entry, dict) else None:
            case {"tool": str(name), "arguments": dict(), **rest} if name and not rest:
                continue
        raise ValidationError(_("Each call needs a tool, and may have arguments, by name."))


def validate_results(value: Any) -> None:
    for entry in value if isinstance(value, list) else [None]:
        match {"arguments": {}} | entry if isinstance(entry, dict) else None:
            case {"tool": str(name), "arguments": dict(), "result": object(), **rest} if name and not rest:
                continue
        raise ValidationError(_("Give a list, whose entries each have a tool, a result and maybe arguments."))


class EvalCase(models.Model):
    agent = models.CharField(_("agent"), max_length=60)  # by name, since it may live in code
    name = models.CharField(_("name"), max_length=100, help_text=_("What this case checks, in a few words."))
    active = models.BooleanField(_("active"), default=True, help_text=_("If off, the suite skips it."))
    history = JSONTextField(_("earlier messages"), default=list, blank=True, validators=[validate_history])
    message = models.TextField(_("message"), blank=True)
    data = JSONTextField(
        _("data"), null=True, blank=True, help_text=_("JSON that a program would send with the message.")
    )
    calls = JSONTextField(_("calls these tools"), default=list, blank=True, validators=[validate_calls])
    no_tool = models.BooleanField(_("calls no tool"), default=False)
    contains = JSONTextField(_("contains"), default=list, blank=True, validators=[validate_phrases])
    omits = JSONTextField(_("omits"), default=list, blank=True, validators=[validate_phrases])
    cites = JSONTextField(
        _("cites"), default=list, db_default=models.Value("[]"), blank=True, validators=[validate_phrases]
    )
    matches = models.CharField(
        _("matches"),
        max_length=1000,
        blank=True,
        validators=[validate_pattern],
        help_text=_("A regular expression to find in the answer, such as (?i)within \\d+ days"),
    )
    schema = JSONTextField(
        _("fits the schema"),
        null=True,
        blank=True,
        validators=[validate_schema],
        help_text=_("A JSON schema, if the answer must be data."),
    )
    rubric = models.TextField(
        _("rubric (model-judged)"),
        blank=True,
        help_text=_("Say what a good answer does. A model judges this: it costs a call and can be wrong."),
    )
    # Null: the case's tools run live. Reading them takes the right to read the log, where they came from.
    tool_results = JSONTextField(_("tool results"), null=True, blank=True, validators=[validate_results])
    offered_tools = JSONTextField(
        _("tools on offer"),
        default=list,
        db_default=models.Value("[]"),
        blank=True,
        validators=[validate_phrases],
    )

    class Meta:
        ordering = ["agent", "name"]
        verbose_name = _("test case")
        verbose_name_plural = _("test cases")
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="steward_evalcase_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not self.message.strip() and self.data is None:
            raise ValidationError({"message": _("Give a message, or data.")})
        if self.calls and self.no_tool:
            raise ValidationError({"no_tool": _("A case cannot expect both a call and no call.")})
        if self.tool_results in ({}, ""):  # validators pass over what is empty
            raise ValidationError({"tool_results": _("Give a list.")})
        if self.offered_tools and self.tool_results is None:
            raise ValidationError(
                {"offered_tools": _("This needs tool_results, which may be an empty list.")}
            )
        if not any(getattr(self, name) for name in EXPECTATIONS):
            raise ValidationError(_("Give at least one expectation."))

    def as_data(self) -> dict[str, Any]:
        """Of a recording it holds only what a report needs."""
        data = {name: getattr(self, name) for name in (*QUESTION, *EXPECTATIONS)}
        if recording := self.recording:
            data["recording"] = {"digest": jsontext.digest(recording), "tools": recording["tools"]}
        return data

    @property
    def recording(self) -> dict[str, Any] | None:
        """As the engine takes it. A tool that has a result is on offer, whether or not it is listed."""
        if self.tool_results is None:
            return None
        tools = {*self.offered_tools, *(entry["tool"] for entry in self.tool_results)}
        return {"tools": sorted(tools), "results": self.tool_results}


def _from_one_to(limit: int) -> list[Any]:
    return [MinValueValidator(1), MaxValueValidator(limit)]


class EvalRun(models.Model):
    """One agent's cases, run against one version of it."""

    agent = models.CharField(_("agent"), max_length=60)
    spec = JSONTextField()  # as it was at the start, so that an edit meanwhile does not split the suite
    draft = models.BooleanField(default=False)
    preset = models.CharField(_("preset"), max_length=100)
    judge_preset = models.CharField(_("judge's preset"), max_length=100, blank=True)
    repeat = models.PositiveSmallIntegerField(_("repeats"), default=1, validators=_from_one_to(100))
    parallel = models.PositiveSmallIntegerField(_("at once"), default=4, validators=_from_one_to(50))
    # The answers come from what this user may read, so they go when the user does.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="steward_eval_runs",
        verbose_name=_("run as"),
    )
    live = models.BooleanField(default=False, db_default=False)  # recorded results are set aside
    recordings = JSONTextField(null=True)  # by the name of the case, until the suite ends
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True, db_index=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("test run")
        verbose_name_plural = _("test runs")
        default_permissions = ("add", "view", "delete")

    def __str__(self) -> str:
        return f"{self.agent}, {self.variant}"

    @property
    def variant(self) -> str:
        if self.draft or self.spec["in_code"]:
            return f"{_('draft') if self.draft else _('code')}, {self.preset}"
        return f"{_('version %s') % (self.spec['version'] or 0)}, {self.preset}"


class EvalResult(models.Model):
    """One attempt at one case. It holds all that a report needs, so it outlives the case and the log."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Queued")
        RUNNING = "running", _("Running")
        ANSWERED = "answered", _("Being checked")
        JUDGING = "judging", _("With the judge")
        JUDGED = "judged", _("Judged")
        PASSED = "passed", _("Passed")
        FAILED = "failed", _("Failed")
        ERROR = "error", _("Error")
        CANCELLED = "cancelled", _("Cancelled")

    UNDER_WAY = ("running", "answered", "judging", "judged")
    SCORED = ("passed", "failed", "error")

    suite = models.ForeignKey(EvalRun, models.CASCADE, related_name="results", db_index=False)
    case = models.ForeignKey(EvalCase, models.SET_NULL, null=True, related_name="results")
    expected = JSONTextField()  # `EvalCase.as_data`
    attempt = models.PositiveSmallIntegerField(default=1)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="eval_result")
    judge_run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="eval_judgement")

    answer = models.TextField(blank=True)
    data = JSONTextField(null=True)
    # `tool`, masked `arguments`, the expected calls that it `meets`, and perhaps `error` or `not_recorded`
    calls = JSONTextField(default=list)
    cited = JSONTextField(default=list, db_default=models.Value("[]"))  # each a `document` and its `title`
    verdict = JSONTextField(null=True)  # the judge's `reason` and `passed`
    checks = JSONTextField(default=list)  # `kind`, `subject`, `passed`, `detail`
    error_code = models.CharField(max_length=50, blank=True)
    error_message = models.TextField(blank=True)
    cost = money_field(null=True, default=Decimal(0))  # null: unknown
    judge_cost = money_field(null=True, default=Decimal(0))
    estimated = models.BooleanField(default=False)
    seconds = models.FloatField(null=True)  # null: the agent gave no answer

    class Meta:
        ordering = ["pk"]
        default_permissions = ()
        indexes = [models.Index(fields=["suite", "status"], name="steward_evalresult_status")]

    def __str__(self) -> str:
        return f"{self.expected['name']} #{self.attempt}"
