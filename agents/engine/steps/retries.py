"""What follows a failed model call. It reads only the journal, so a replay decides as the first run did."""

import random
import re
import time
from datetime import timedelta

from django.utils import timezone

from agents.conf import conf
from agents.engine.journal.execution import INTERRUPTED, Execution
from agents.engine.steps.question import Question
from agents.errors import RunFailed
from agents.models import Step
from agents.providers import ProviderError

PARK_AFTER_SECONDS = 5
LONGEST_WAIT_SECONDS = 3600
NO_FALLBACK = frozenset({"refused", "budget_exceeded"})


def advice(error: ProviderError, failures: int) -> dict[str, float]:
    """What to store with a failed attempt: whether and when to try again."""
    wait = conf.RETRY_BASE_SECONDS * 2**failures * random.uniform(0.5, 1)
    if error.retry_after is not None:
        wait = error.retry_after + random.uniform(0, conf.RETRY_BASE_SECONDS / 4)
    retries = error.retries if wait <= LONGEST_WAIT_SECONDS else 0
    found = {"retries": retries, "wait": round(wait, 3), "retry_at": time.time() + wait} if retries else {}
    return found | ({"keep": _fitting_share(error.detail)} if error.code == "context_overflow" else {})


def _fitting_share(complaint: str) -> float:
    """How much of a request to keep. Most servers name both their limit and the size that broke it."""
    found = re.findall(r"(?<![\w.:/-])\d{1,3}(?:,\d{3})+\b|(?<![\w.:/-])\d{4,8}\b", complaint)
    sizes = sorted({int(number.replace(",", "")) for number in found})
    return min(0.5, 0.7 * sizes[-2] / sizes[-1]) if len(sizes) > 1 else 0.5


class Retries:
    """The attempts at one turn."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.failures = 0
        self.trimmed = False
        self.retry_at = 0.0

    def note(self, step: Step) -> None:
        """Prepare the next attempt after this failed one, or raise `RunFailed`."""
        question, advised = self.question, step.output
        self.retry_at = 0.0
        if step.error_code == INTERRUPTED:
            return
        if "keep" in advised and not self.trimmed:
            self.trimmed = True
            question.target = int(step.input["estimate"] * advised["keep"])
            return
        has_fallback = len(question.presets) > 1 and step.error_code not in NO_FALLBACK
        fallback_is_quicker = has_fallback and advised.get("wait", 0) > PARK_AFTER_SECONDS
        if self.failures < advised.get("retries", 0) and not fallback_is_quicker:
            self.failures += 1
            self.retry_at = advised["retry_at"]
        elif has_fallback:
            question.presets.pop(0)
            self.failures, self.trimmed, question.target = 0, False, None
        else:
            raise RunFailed(step.error_code, step.error_message, step.error_detail)

    def wait(self, execution: Execution) -> None:
        seconds = self.retry_at - time.time()
        if seconds > PARK_AFTER_SECONDS:
            execution.park("queued", until=timezone.now() + timedelta(seconds=seconds))
        if seconds > 0:
            execution.lease.sleep(seconds)
