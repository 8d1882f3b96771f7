"""One call of a tool, from its thread to its outcome."""

import contextvars
import inspect
import logging
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import overload

from asgiref.sync import async_to_sync
from django.db import connections, transaction

from tools.conf import conf
from tools.contract import Effect, OutcomeUnknown, Tool, ToolError
from tools.execution.clock import Clock
from tools.execution.database import GivenUp, Place
from tools.execution.guard import Guard
from tools.execution.outcome import Outcome
from tools.execution.threads import threads
from tools.plumbing.connections import is_outage
from tools.plumbing.shares import current_asker

logger = logging.getLogger("steward.tools")

FAILED = "The tool failed with an internal error. Staff can see the details in the log."
UNREADABLE = "The action was carried out, but its result could not be read. Do not repeat it."
AFTERMATH = {
    "write": " Nothing was changed.",
    "external": " It is unknown whether the action took place. Do not repeat it; tell the user.",
}


def timeout_of(tool: Tool) -> float:
    """A write holds locks that renewing the lease may need, so it must end well within the lease."""
    seconds = tool.timeout or conf.TOOL_TIMEOUT_SECONDS
    return min(seconds, conf.LEASE_SECONDS / 3) if tool.effect == "write" else seconds


class RunningCall:
    """The first outcome to be decided stands. A write that has begun to commit decides its own."""

    def __init__(
        self,
        name: str,
        effect: Effect,
        timeout: float,
        function: Callable[[], object],
        on_commit: Callable[[Outcome], None] | None = None,
        on_done: Callable[[], None] | None = None,
    ) -> None:
        self._name, self._effect, self._function = name, effect, function
        self.asker = current_asker()
        self._clock = Clock(timeout)
        self._place = Place(self._clock, effect)
        self._on_commit, self._on_done = on_commit, on_done
        # Another thread could not see the rows of a test's open transaction.
        self._open = [each.alias for each in connections.all(initialized_only=True) if each.in_atomic_block]
        self._inline = bool(self._open)
        self._variables = contextvars.copy_context()
        self._state = threading.Condition()
        self._guard: Guard | None = None
        self._committing = False
        self._outcome: Outcome | None = None
        self._interruption: BaseException | None = None
        self._over = threading.Event()

    def begin(self) -> "RunningCall":
        if self._inline:
            self.run()
        else:
            threads.submit(self, bounded=self._effect == "read")
        return self

    def remaining(self) -> float:
        """Seconds to the deadline. Waiting for a thread or a connection does not count."""
        return self._clock.remaining()

    @property
    def is_queued(self) -> bool:
        return not self._clock.running

    @overload
    def wait(self, seconds: None = None) -> Outcome: ...
    @overload
    def wait(self, seconds: float) -> Outcome | None: ...
    def wait(self, seconds: float | None = None) -> Outcome | None:
        """The outcome, or None if the call is still running after `seconds`."""
        until = time.monotonic() + (threading.TIMEOUT_MAX if seconds is None else seconds)
        while not self._over.wait(max(0, min(self.remaining(), until - time.monotonic()))):
            if not self.remaining():
                self._give_up("timeout")
                break
            if time.monotonic() >= until:
                return None
        return self._result()

    def abandon(self) -> Outcome:
        """Give up now. A call that has finished, or a write that is committing, gives its real outcome."""
        self._give_up("abandoned")
        return self._result()

    def expire_if_due(self) -> None:
        if not self.remaining():
            self._give_up("timeout")

    def run(self) -> None:
        try:
            self._variables.run(self._attempt)
        finally:
            if not self._inline:
                self._quietly(connections.close_all)
                self._place.end()
                threads.release(self)
            self._over.set()
            if self._on_done:
                self._variables.run(self._quietly, self._on_done)

    def _attempt(self) -> None:
        if self._outcome:
            return
        try:
            if self._effect != "external":
                self._guard = Guard(self._clock, writes=self._effect == "write", inline=self._inline)
            with ExitStack() as stack:
                if not self._inline:
                    stack.enter_context(self._place.whenever_connected())
                for alias in self._open:  # A failed query must leave the test's transaction usable.
                    stack.enter_context(transaction.atomic(using=alias))
                outcome = self._write(self._guard) if self._guard and self._guard.writes else self._invoke()
        except Exception as error:
            outcome = self._judge(self._failure(error), error)
            if is_outage(error) and not self._clock.started:  # such as a lock that SQLite did not grant
                outcome = replace(outcome, lost_connection=True)
        except BaseException as interruption:
            if self._outcome is None:  # else it came from a hook of the tool's, after the commit
                self._interruption = interruption
            outcome = self._stopped("abandoned")
        self._decide(outcome)

    def _write(self, guard: Guard) -> Outcome:
        with transaction.atomic(using=guard.home.alias):
            # Ahead of the tool's own hooks: once committed, the call has succeeded whatever they do.
            transaction.on_commit(lambda: self._decide(outcome), using=guard.home.alias)
            transaction.on_commit(self._place.step_aside, using=guard.home.alias)
            outcome = self._invoke()
            if outcome.ok:
                guard.require_sound_transaction()
                with self._state:
                    self._committing = self._outcome is None and self.remaining() > 0
                outcome = self._timed(outcome) if self._committing else self._stopped("timeout")
            if not outcome.ok:
                transaction.set_rollback(True, using=guard.home.alias)
            elif self._on_commit:
                self._on_commit(outcome)
                guard.require_sound_transaction()
        return outcome

    def _invoke(self) -> Outcome:
        """Run the tool's own code. Reading its result counts as that, since a queryset is lazy."""
        returned = False
        with self._state:
            if self._outcome:  # given up while it waited for the database
                return self._outcome
            self._clock.start()
        try:
            with self._guard.watching() if self._guard else nullcontext():
                if self._outcome:  # given up too early for the guard to roll back
                    return self._outcome
                result = self._function()
                if inspect.isawaitable(result):
                    result = async_to_sync(_awaited)(result)
                returned = True
                outcome = result if isinstance(result, Outcome) else Outcome.of(result)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise
            message = UNREADABLE if returned and self._effect == "external" else FAILED
            return self._judge(self._failure(error, message), error)
        return self._judge(outcome, None)

    def _failure(self, error: BaseException, message: str = FAILED) -> Outcome:
        if isinstance(error, GivenUp):
            return self._stopped("abandoned")
        if isinstance(error, ToolError):
            unknown = isinstance(error, OutcomeUnknown) and self._effect == "external"
            return Outcome.refusal(error, unknown=unknown)
        logger.error("The tool %s raised an exception.", self._name, exc_info=error)
        return Outcome.error(message, "exception", traceback="".join(traceback.format_exception(error)))

    def _judge(self, outcome: Outcome, error: BaseException | None) -> Outcome:
        """What the guard saw outweighs what the tool says."""
        if self._guard is None:
            return outcome
        if self._guard.refusal:
            return Outcome.error(self._guard.refusal, "write_refused", traceback=outcome.traceback)
        if self._guard.expired and not self._committing:
            return self._stopped("timeout")
        if self._guard.lost_connection(error):
            message = "The connection to the database was lost."
            return Outcome.error(message, "exception", traceback=outcome.traceback, lost_connection=True)
        return outcome

    def _give_up(self, code: str) -> None:
        with self._state:
            if self._committing or self._outcome:
                return
            self._decide(self._stopped(code))
        if self._guard:
            self._quietly(self._guard.stop)
        self._place.end()
        threads.release(self)
        self._over.set()

    def _stopped(self, code: str) -> Outcome:
        if not self._clock.started:
            return Outcome.error("The call was stopped before it began.", code)
        what = f"timed out after {self._clock.seconds:g} seconds" if code == "timeout" else "was stopped"
        message = f"The call {what}.{AFTERMATH.get(self._effect, '')}"
        return Outcome.error(message, code, unknown=self._effect == "external")

    def _decide(self, outcome: Outcome) -> None:
        with self._state:
            self._outcome = self._outcome or self._timed(outcome)
            self._state.notify_all()

    def _result(self) -> Outcome:
        with self._state:
            while self._outcome is None:
                self._state.wait()
        if self._interruption:
            raise self._interruption
        return self._outcome

    def _timed(self, outcome: Outcome) -> Outcome:
        return replace(outcome, duration_ms=outcome.duration_ms or round(self._clock.elapsed() * 1000))

    def _quietly(self, function: Callable[[], None]) -> None:
        try:
            function()
        except Exception:
            logger.exception("Cleaning up after the tool %s failed.", self._name)


async def _awaited(result: Awaitable[object]) -> object:
    return await result
