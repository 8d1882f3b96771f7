"""The budget of one job, such as a trigger or a bulk run. It holds the runs with that `RunRequest.job`.

The caller checks who may set it, and removes it with the job.
"""

from decimal import Decimal

from django.core.exceptions import ValidationError
from django.utils.text import capfirst

from agents.accounting import counts
from agents.accounting.counts import Standing
from agents.accounting.totals import today
from agents.errors import Invalid
from agents.models import Budget
from agents.models.budget import JOB, TOTAL

PERIODS = ("day", "month", TOTAL)


def set_budget(
    job: str, *, label: str = "", period: str = TOTAL, cost: Decimal | None, tokens: int | None
) -> None:
    """None for both limits removes it. What the job has already spent in the period counts.

    `label` names the job to staff. `period` is "day", "month" or "total", which never renews and warns
    nobody. A change holds up every model call's booking until it commits, so make it last in a transaction.
    """
    if not job or period not in PERIODS:
        raise ValueError(f"A job's budget needs a job and one of {PERIODS}, and got {job!r} and {period!r}.")
    if cost is None and tokens is None:
        Budget.objects.filter(job=job).delete()
        return
    values = {"label": label[:200], "period": period, "cost": _limit("cost", cost)}
    values["tokens"] = _limit("tokens", tokens)
    # Not `update_or_create`: its lock on the row would cross with that of a call that is being booked.
    budget, _created = Budget.objects.get_or_create(job=job, scope=JOB, defaults=values)
    if any(getattr(budget, name) != value for name, value in values.items()):
        vars(budget).update(values)
        budget.save()


def standing(job: str) -> Standing | None:
    """The job's `budget`, with the `cost` and `tokens` of this period and their `share`. None without one."""
    if budget := Budget.objects.filter(job=job).first():
        return Standing(budget, **counts.spent(budget, today())[counts.subject_of(budget)])
    return None


def _limit(name: str, value: object) -> object:
    field = getattr(Budget, name).field
    try:
        return field.clean(value, None)
    except ValidationError as error:
        raise Invalid("invalid_request", f"{capfirst(field.verbose_name)}: {error.messages[0]}") from None
