"""Moves a suite on. All its state is in the database, so any process may do this at any time."""

import logging

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.engine import NOT_RECORDED, Ending, stop
from agents.errors import Forbidden, StewardError
from agents.features.evals import judge
from agents.features.evals.checks import check, mechanical_checks
from agents.features.evals.models import EvalResult, EvalRun
from agents.models import Run
from agents.services.access import READ_LOGS, Actor
from agents.services.runs.control import cancel_all
from agents.services.runs.starting import RunRequest, start_run

logger = logging.getLogger("steward.evals")


def active_runs(suite_id: int) -> QuerySet[Run]:
    results = EvalResult.objects.filter(suite=suite_id, status__in=("running", "judging"))
    keys = [key for pair in results.values_list("run", "judge_run") for key in pair if key]
    return Run.objects.filter(pk__in=keys, finished_at=None)


def advance_all() -> None:
    """Catches up on whatever a crash left undone."""
    for suite_id in list(EvalRun.objects.filter(finished_at=None).values_list("pk", flat=True)):
        advance(suite_id)


def advance(suite_id: int) -> None:
    # Runs are stopped outside the suite's lock, since a run that ends takes its locks the other way round.
    if EvalRun.objects.filter(pk=suite_id, cancelled=True).exists():
        cancel_all(active_runs(suite_id))
    for run in active_runs(suite_id).filter(status="waiting"):
        message = _("A call needed a person's approval, which a test does not wait for.")
        stop(run.pk, Ending("failed", "approval_needed", message), Q(status="waiting"))

    with transaction.atomic():
        suite = EvalRun.objects.select_for_update().filter(pk=suite_id, finished_at=None).first()
        if suite is None or AgentSpec.unknown_fields(suite.spec):  # then a newer release moves it on
            return
        lost = Q(status="running", run=None) | Q(status="judging", judge_run=None)
        suite.results.filter(lost).update(
            status="error", error_code="run_deleted", error_message=_("Its run was deleted.")
        )
        for result in suite.results.filter(status__in=("answered", "judged")):
            _grade(suite, result)
            result.save()
        if suite.cancelled:
            suite.results.filter(status="pending").update(status="cancelled")
        _fill_places(suite)
        if not suite.results.filter(status__in=("pending", *EvalResult.UNDER_WAY)).exists():
            suite.finished_at, suite.recordings = timezone.now(), None
            suite.save(update_fields=["finished_at", "recordings"])


def _fill_places(suite: EvalRun) -> None:
    free = suite.parallel - suite.results.filter(status__in=EvalResult.UNDER_WAY).count()
    while free > 0 and (result := suite.results.filter(status="pending").first()):
        case = result.expected
        request = RunRequest(
            agent=AgentSpec.from_data(suite.spec),
            message=case["message"],
            history=case["history"],
            data=case["data"],
            stateless=True,
            dry_run=True,
            recording=(suite.recordings or {}).get(case["name"]),
            via="test",
            throttled=False,
        )
        result.run = _start(suite, result, request, "running")
        result.save()
        free -= result.run is not None


def _start(suite: EvalRun, result: EvalResult, request: RunRequest, status: str) -> Run | None:
    try:
        actor = Actor(suite.user)
        if request.recording and not actor.reads_logs:  # they would read the results in the answer
            text = _("This case holds tool results from the log. Replaying them takes the permission %s.")
            raise Forbidden("forbidden", text % READ_LOGS)
        run = start_run(actor, request)
    except StewardError as error:
        result.status, result.error_code, result.error_message = "error", error.code, error.message
        return None
    result.status = status
    return run


def _grade(suite: EvalRun, result: EvalResult) -> None:
    rubric = result.expected["rubric"]
    if result.error_code:
        result.status = "cancelled" if result.error_code == "cancelled" else "error"
        if result.judge_run_id and result.status == "error":
            result.error_message = _("The judge gave no verdict. %s") % result.error_message
        return
    if result.status == "judged":
        result.checks.append(check("rubric", rubric, result.verdict["passed"], result.verdict["reason"]))
    elif not _check(result):
        return
    elif rubric and suite.cancelled:
        result.status = "cancelled"
        return
    elif rubric:
        result.judge_run = _start(suite, result, judge.request_for(suite, result), "judging")
        return
    result.status = "passed" if all(each["passed"] for each in result.checks) else "failed"


def _check(result: EvalResult) -> bool:
    try:
        result.checks = list(mechanical_checks(result))
    except Exception:  # a case that was stored without validation must not hold up the suite for ever
        logger.exception("Run %s could not be checked.", result.run_id)
        result.status, result.error_code = "error", "invalid_case"
        result.error_message = _("The case's expectations cannot be checked. Open it and save it again.")
    # An answer may omit the wrong words only because the agent never got the data. A failure still stands.
    stray = [
        call["tool"] for call in result.calls if call.get("not_recorded") == "read" and not call["meets"]
    ]
    if stray and not result.error_code and all(each["passed"] for each in result.checks):
        text = _(
            "The answer proves nothing, because the agent got no result from %s. Add a result for that call "
            "to the case, or expect the call."
        )
        result.status, result.error_code, result.error_message = "error", NOT_RECORDED, text % stray[0]
    return not result.error_code
