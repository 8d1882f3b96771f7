"""Starting, reading and cancelling test runs, with the rights that this takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden, Invalid
from agents.features.evals.models import EvalCase, EvalResult, EvalRun
from agents.features.evals.progress import advance
from agents.models import Preset
from agents.services.access import CANCEL, Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.configuration.versions import spec_for

MAX_ATTEMPTS = 5000


@dataclass(frozen=True, kw_only=True)
class Plan:
    agent: str
    version: str | int = "published"  # or "draft", or a number
    preset: str = ""  # instead of the agent's own
    judge_preset: str = ""  # instead of the active one
    repeat: int = 1
    parallel: int = 4
    cases: Sequence[str] = ()  # by name; otherwise all that are active
    user: Any = None  # to run as, instead of whoever starts it
    live: bool = False  # run the tools even of cases that have recorded results

    def against(self, version: str | int | None, preset: str | None) -> "list[Plan]":
        """This plan and, if either is given, the one to compare it with."""
        if not version and not preset:
            return [self]
        return [self, replace(self, version=version or self.version, preset=preset or self.preset)]


@dataclass(frozen=True)
class Prepared:
    suite: EvalRun
    cases: Sequence[EvalCase]

    @transaction.atomic
    def start(self) -> EvalRun:
        self.suite.save()
        copies = [(case, case.as_data()) for case in self.cases]
        EvalResult.objects.bulk_create(
            EvalResult(suite=self.suite, case=case, expected=expected, attempt=attempt + 1)
            for attempt in range(self.suite.repeat)
            for case, expected in copies
        )
        advance(self.suite.pk)
        return self.suite


def prepare(actor: Actor, plan: Plan) -> Prepared:
    """Checks all and stores nothing, so that half of a comparison is never paid for alone."""
    actor.require("steward.add_evalrun", "configure")
    if (plan.live or plan.user is not None) and not actor.is_unrestricted:
        raise Forbidden("forbidden", _("Only a superuser may run tests as someone else."))
    spec = spec_for(actor, plan.agent, plan.version)
    cases = _cases(plan)
    preset = _preset(spec, plan.preset)
    recordings = {case.name: case.recording for case in cases if case.recording and not plan.live}
    suite = EvalRun(
        agent=spec.name,
        # The mark keeps an older worker from moving the suite on, and so from starting its cases live.
        spec=replace(spec, preset=preset, replays=bool(recordings)).as_data(),
        live=plan.live,
        recordings=recordings or None,
        draft=plan.version == "draft",
        preset=preset,
        judge_preset=_preset_key(plan.judge_preset) if any(case.rubric for case in cases) else "",
        repeat=plan.repeat,
        parallel=plan.parallel,
        user=plan.user or actor.user,
    )
    for name in ("repeat", "parallel"):
        try:
            suite._meta.get_field(name).run_validators(getattr(suite, name))  # type: ignore[union-attr]
        except ValidationError as error:
            raise Invalid("invalid_request", f"{name}: {error.messages[0]}") from None
    if len(cases) * plan.repeat > MAX_ATTEMPTS:
        raise Invalid("invalid_request", _("Cases times repeats can be %d at most.") % MAX_ATTEMPTS)
    return Prepared(suite, cases)


def start(actor: Actor, *plans: Plan) -> list[EvalRun]:
    prepared = [prepare(actor, plan) for plan in plans]
    return [each.start() for each in prepared]


def visible_suites(actor: Actor) -> QuerySet[EvalRun]:
    """Answers hold what their user may read, so other people's take the right to read the log."""
    return EvalRun.objects.filter(Q() if actor.reads_logs else actor.own_rows()).defer("recordings")


def may_cancel(actor: Actor, suite: EvalRun) -> bool:
    return actor.owns(suite) or actor.has(CANCEL, "all")


def cancel(actor: Actor, suite: EvalRun) -> None:
    """What has been scored stays."""
    suite = get_or_not_found(EvalRun.objects.all(), suite)
    if not may_cancel(actor, suite):
        actor.require(CANCEL, "all")
    EvalRun.objects.filter(pk=suite.pk, finished_at=None).update(cancelled=True)
    advance(suite.pk)


def _cases(plan: Plan) -> list[EvalCase]:
    chosen = Q(name__in=plan.cases) if plan.cases else Q(active=True)
    cases = list(EvalCase.objects.filter(chosen, agent=plan.agent))
    if missing := sorted(set(plan.cases) - {case.name for case in cases}):
        text = _("The agent %(agent)s has no case named %(name)r.")
        raise Invalid("case_not_found", text % {"agent": plan.agent, "name": missing[0]})
    if not cases:
        raise Invalid("no_cases", _("The agent %s has no active test cases.") % plan.agent)
    return cases


def _preset(spec: AgentSpec, wanted: str) -> str:
    if spec.in_code and spec.preset and wanted not in ("", spec.preset):
        text = _("The agent %s names its preset in code, so a test cannot replace it.")
        raise Invalid("invalid_request", text % spec.name)
    return _preset_key(wanted or spec.preset)


def _preset_key(key: str | None) -> str:
    preset = Preset.objects.filter(Q(key=key) if key else Q(active=True)).first()
    if preset is None:
        raise Invalid(
            "preset_not_found", _("There is no preset %r.") % key if key else _("No preset is active.")
        )
    return preset.key
