"""What follows a failed model call. It reads only the journal, so a replay decides as the first run did."""

import random
import re
import time
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.conf import conf
from agents.definitions.configuration import PresetSpec
from agents.engine.journal.execution import INTERRUPTED, Execution
from agents.engine.prompting import omissions
from agents.engine.steps.line import NOT_WAITING, PARK_AFTER_SECONDS
from agents.engine.steps.question import Question
from agents.errors import RunFailed
from agents.models import Run, Step
from agents.providers import ProviderError

LONGEST_WAIT_SECONDS = 3600
LONGEST_OUTAGE_WAIT_SECONDS = 16
NO_FALLBACK = frozenset({"refused", "budget_exceeded"})


def is_outage(error: ProviderError) -> bool:
    """Whether to wait it out. Attempts that are paid for stay few."""
    passes = error.passes and (error.retry_after or 0) <= LONGEST_WAIT_SECONDS
    return passes and not error.billable and not error.scripted and conf.PROVIDER_WAIT_SECONDS > 0


def _fitting_share(complaint: str) -> float:
    """How much of a request to keep. Most servers name both their limit and the size that broke it."""
    found = re.findall(r"(?<![\w.:/-])\d{1,3}(?:,\d{3})+\b|(?<![\w.:/-])\d{4,8}\b", complaint)
    sizes = sorted({int(number.replace(",", "")) for number in found})
    return min(0.5, 0.7 * sizes[-2] / sizes[-1]) if len(sizes) > 1 else 0.5


class Retries:
    """The attempts at one turn. `advice` is stored with a failed one, and `note` follows it."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.failures = 0  # with this preset
        self.waits = 0  # of them, those that an outage explains
        self.trimmed = False
        self.trial: omissions.Omitted = {}  # what the next attempt goes without
        self.retry_at = 0.0
        self.parks = False
        self.deadline = 0.0  # of waiting for an outage to end
        self.passed_over: list[PresetSpec] = []  # left for a fallback because of an outage
        self.rounds = 0  # through all presets

    @property
    def has_fallback(self) -> bool:
        return len(self.question.presets) > 1

    def advice(self, error: ProviderError, *, paused: bool = False) -> dict[str, Any]:
        """`paused` says that the provider is known to be failing others too."""
        now, outage = time.time(), is_outage(error)
        failures = self.failures if outage else self.failures - self.waits
        wait = conf.RETRY_BASE_SECONDS * 2 ** min(failures + 3 * self.rounds * outage, 20)
        if outage and (failures >= error.retries or self.rounds):
            wait = min(wait, LONGEST_OUTAGE_WAIT_SECONDS)
        wait *= random.uniform(0.5, 1)
        if error.retry_after is not None:
            # A server that keeps saying "at once" is not taken at its word for ever.
            least = wait if failures >= error.retries else 0
            wait = max(least, error.retry_after + random.uniform(0, conf.RETRY_BASE_SECONDS / 4))
        found: dict[str, Any] = {}
        if error.retries and wait <= LONGEST_WAIT_SECONDS:
            retries = error.retries + self.failures - failures
            found = {"retries": retries, "wait": round(wait, 3), "retry_at": now + wait}
        if outage:
            deadline = self.deadline or now + conf.PROVIDER_WAIT_SECONDS
            found["outage"] = {"deadline": deadline, "goes_on": now < deadline, "paused": paused}
            if paused and now >= deadline:
                found["retries"] = 0
        return found

    def remedy(self, error: ProviderError, step: Step) -> dict[str, Any]:
        """How to change a request that was turned down. A fallback comes before a guess: it may take all."""
        may_guess = not self.has_fallback and not error.scripted
        if trial := omissions.next_trial(error, step.input, may_guess=may_guess):
            return {"trial": trial}
        is_too_large = error.code == "request_too_large" and may_guess and step.input["history"]
        if error.code == "context_overflow" or is_too_large:
            return {"keep": _fitting_share(error.detail)}
        return {}

    def note(self, step: Step) -> None:
        """Prepare the next attempt after this failed one, or raise `RunFailed`."""
        question, advised = self.question, step.output
        self.retry_at, self.parks = 0.0, False
        if step.error_code == INTERRUPTED:
            return
        if "trial" in advised:
            self.trial = advised["trial"]
            return
        if "keep" in advised and not self.trimmed:
            self.trimmed = True
            self.trial = {part: code for part, code in self.trial.items() if part == omissions.REASONING}
            question.target = int(step.input["estimate"] * advised["keep"])
            return
        outage = advised.get("outage", {})
        self.deadline = outage.get("deadline", self.deadline)
        may_change = step.error_code not in NO_FALLBACK
        has_fallback = self.has_fallback and may_change
        is_slow = advised.get("wait", 0) > PARK_AFTER_SECONDS or outage.get("paused")
        has_other = has_fallback or (self.passed_over and outage.get("goes_on"))
        if self.failures < advised.get("retries", 0) and not (has_other and is_slow):
            self._again(advised)
        elif has_fallback:
            self._change(question.presets[1:], self.passed_over + question.presets[:1] * bool(outage))
        elif self.passed_over and may_change and (not outage or outage["goes_on"]):
            # Every preset has failed, so the run waits for whichever of them comes back first.
            self._change(self.passed_over + question.presets[:1] * bool(outage), [])
            self.rounds += 1
            if outage:
                self.retry_at, self.parks = advised["retry_at"], True
        elif outage.get("goes_on"):
            self._again(advised)
            self.parks = True
        else:
            raise RunFailed(step.error_code, step.error_message, step.error_detail)

    def _again(self, advised: dict[str, Any]) -> None:
        self.failures += 1
        self.waits += "outage" in advised
        self.retry_at = advised.get("retry_at", 0)

    def _change(self, presets: list[PresetSpec], passed_over: list[PresetSpec]) -> None:
        self.question.presets, self.passed_over, self.trial = presets, passed_over, {}
        self.failures, self.waits, self.trimmed, self.question.target = 0, 0, False, None

    def wait(self, execution: Execution) -> None:
        seconds = self.retry_at - time.time()
        if seconds > (0 if self.parks else PARK_AFTER_SECONDS):
            why: dict[str, Any] = NOT_WAITING | {"delay": Run.Delay.PROVIDER_UNAVAILABLE}
            execution.park("queued", until=timezone.now() + timedelta(seconds=seconds), **why)
        if seconds > 0:
            execution.lease.sleep(seconds)
