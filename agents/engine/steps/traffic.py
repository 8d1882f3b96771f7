"""How many calls a provider may get now. All workers go by the same answer, because it is in the database.

Calls under way are counted in the journal, so a crash leaks no place. What failures have taught is kept on
the provider's row, which each call reads anyway: while all is well, none of this costs a query.
"""

import contextlib
import math
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.db.models import QuerySet

from agents.conf import conf
from agents.models import Provider, Run, Step
from agents.providers import ProviderError

OUTAGE_RUNS = 3  # fewer may only have sent something that the server chokes on
# These are multiples of RETRY_BASE_SECONDS.
LONGEST_PAUSE = 5
GROWTH_PERIOD = 3
MEMORY = 60


@dataclass
class Strain:
    """What is known of one model at one provider. Vendors limit and lose their models one by one."""

    failed_at: float = 0
    failed_runs: list[str] = field(default_factory=list)  # since the last success
    code: str = ""
    paused_at: float = 0  # from then on, one trial call is made after each pause
    pauses: int = 0
    resume_at: float = 0
    limit: int = 0  # how many calls were under way at the last 429
    limit_until: float = 0

    def room(self, calls: int) -> float:
        """How many more may start beside these."""
        now = time.time()
        if self.paused_at:
            return int(now >= self.resume_at)
        if not self.limit:
            return math.inf
        # One more, then three, then seven, since only trying shows that the limit has been lifted.
        periods = max(0, now - self.limit_until) / _seconds(GROWTH_PERIOD)
        return self.limit + 2 ** int(min(periods, 20)) - 1 - calls

    def pause(self) -> None:
        now = time.time()
        seconds = _seconds(min(2**self.pauses, LONGEST_PAUSE)) * random.uniform(0.75, 1)
        self.paused_at, self.pauses, self.resume_at = self.paused_at or now, self.pauses + 1, now + seconds


class Held(Exception):
    """The call cannot start now. `strain` is None if only the provider's `max_concurrent` is in the way."""

    def __init__(self, strain: Strain | None) -> None:
        self.strain = strain
        self.is_outage = bool(strain and strain.paused_at)


def _seconds(multiple: float) -> float:
    return multiple * max(conf.RETRY_BASE_SECONDS, 0.001)


def strains(provider: Provider) -> dict[str, Strain]:
    known, oldest = Strain.__dataclass_fields__, time.time() - _seconds(MEMORY)
    found = {
        model: Strain(**{name: value for name, value in stored.items() if name in known})
        for model, stored in (provider.strain or {}).items()
    }
    return {model: each for model, each in found.items() if max(each.failed_at, each.resume_at) > oldest}


def calls_to(provider_id: int) -> QuerySet[Step]:
    running = Run.objects.filter(status="running").values("pk")
    return Step.objects.filter(run__in=running, status="running", provider_id=provider_id)


@contextlib.contextmanager
def locked(provider_id: int) -> Iterator[tuple[float, dict[str, Strain]]]:
    """Gives `max_concurrent`, and the strains to change. Lock a run before this, and a budget after it."""
    with transaction.atomic(savepoint=False):
        row = Provider.objects.filter(pk=provider_id)
        provider = row.select_for_update(no_key=True).first() or Provider()
        found = strains(provider)
        yield provider.max_concurrent or math.inf, found
        changed = {model: asdict(strain) for model, strain in found.items()} or None
        if changed != provider.strain:
            row.update(strain=changed)


def admit(provider_id: int, model: str) -> None:
    """Raises `Held`. Call it in the transaction that stores the step, which then holds the place."""
    with locked(provider_id) as (most, found):
        calls = Counter(calls_to(provider_id).values_list("model", flat=True))
        strain = found.get(model, Strain())
        if strain.room(calls[model]) <= 0:
            raise Held(strain)
        if calls.total() >= most:
            raise Held(None)
        if strain.paused_at:
            strain.pause()


def note_success(provider_id: int, step: Step) -> None:
    with locked(provider_id) as (_, found):
        strain = found.get(step.model)
        # A reply that began before the outage says nothing about its end.
        if strain and strain.paused_at <= step.started_at.timestamp():
            strain.failed_runs, strain.paused_at, strain.pauses, strain.resume_at = [], 0, 0, 0


def note_failure(provider_id: int, step: Step, error: ProviderError) -> bool:
    """Whether calls to this model are paused now."""
    now, told = time.time(), min(error.retry_after or 0, _seconds(MEMORY))
    with locked(provider_id) as (_, found):
        strain = found.setdefault(step.model, Strain())
        strain.failed_at, strain.code = now, error.code
        if error.code == "rate_limited":
            others = calls_to(provider_id).filter(model=step.model).exclude(pk=step.pk).count()
            strain.limit, strain.limit_until = max(others, 1), now + told
            if others:
                return bool(strain.paused_at)
        strain.failed_runs = list({*strain.failed_runs, str(step.run_id)})[:OUTAGE_RUNS]
        if not strain.paused_at and (told or len(strain.failed_runs) == OUTAGE_RUNS):
            strain.pause()
            strain.resume_at = now + told if told else strain.resume_at
        elif told:
            strain.resume_at = max(strain.resume_at, now + told)
        return bool(strain.paused_at)
