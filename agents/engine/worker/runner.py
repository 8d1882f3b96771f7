"""Takes a run and drives it as far as it can go. Celery, the embedded pool and `agents.run` all call this."""

import logging
import threading
import traceback
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from agents import hooks, logs, signals
from agents.definitions import catalog
from agents.definitions.contract import Input, Output
from agents.engine.context import RunContext
from agents.engine.journal import observers
from agents.engine.journal.ending import Ending, conclude, stop
from agents.engine.journal.execution import Execution
from agents.engine.journal.interrupts import Fatal, HandBack, LeaseLost, Outage, Parked, TooNew
from agents.engine.journal.lease import Lease
from agents.engine.live.pieces import CHANGED
from agents.engine.prompting import attachments
from agents.engine.worker.keeper import keeper
from agents.engine.worker.sweep import last_chance
from agents.errors import StewardError
from agents.models import Run
from agents.models.run import RunId
from agents.principals import ASKER_COLUMNS, asker_of
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage, release_connections
from tools.plumbing.shares import working_for

logger = logging.getLogger("steward.engine")

TOO_NEW_PAUSE = timedelta(seconds=2)  # or this worker would take the run again at once
_suspects = threading.Lock()


def drive(run_id: RunId, how: Callable[[RunId], Lease | None] | None = None) -> None:
    """Does nothing if the run is not due or someone else has it, so a message may come twice."""
    lease = None
    try:
        if lease := (how or claim)(run_id):
            asker = asker_of(*(getattr(lease.run, column) for column in ASKER_COLUMNS))
            with logs.working_on(lease.run.pk), working_for(asker):
                _drive(lease)
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("Run %s is left to the sweep, because the database is away: %s", run_id, error)
    finally:
        keeper.held.pop(lease and lease.token, None)
        release_connections()


def claim(run_id: RunId) -> Lease | None:
    if keeper.stopping_since:
        return None
    if lease := keeper.claim(run_id, crashes__lt=last_chance()):
        return lease
    # A run that kills its worker takes its neighbours with it. So runs on their last chance go one at a
    # time, and only the guilty one is given up.
    with _suspects:
        if all(other.run.crashes < last_chance() for other in list(keeper.held.values())):
            return keeper.claim(run_id)
    return None


def _drive(lease: Lease) -> None:
    run, own = lease.run, Q(lease=lease.token, status="running")
    try:
        lease.channel.publish(CHANGED)
        if lease.first:
            hooks.tell(signals.run_started, Run, run=run)
        with translation.override(run.input.get("language") or settings.LANGUAGE_CODE):
            _play(Execution(run, lease, _play))
    except (Parked, LeaseLost):
        pass
    except HandBack:
        lease.hand_back()
    except TooNew as unknown:
        logger.warning("Run %s is left to a newer worker, since this one does not know %s.", run.pk, unknown)
        lease.hand_back(run_after=timezone.now() + TOO_NEW_PAUSE)
    except Fatal as fatal:
        stop(run.pk, Ending("failed", fatal.code, fatal.message, fatal.detail), own)
    except KeyboardInterrupt:
        stop(run.pk, Ending("cancelled"), own)
        raise
    except (Outage, SystemExit, Exception) as error:
        if isinstance(error, Exception) and not is_outage(error):
            stop(run.pk, _unexpected(run), own)
            return
        logger.warning("Run %s was interrupted, and the sweep will take it up.", run.pk, exc_info=True)
        release_connections()
        # If it is given up in the end, staff can see why.
        detail = jsontext.clean_text(traceback.format_exc())
        keeper.held.pop(lease.token, None)
        lease.held.update(lease_expires_at=timezone.now(), error_detail=detail)
        if isinstance(error, SystemExit):
            raise


def _play(execution: Execution) -> None:
    try:
        execution.check_user(refresh=False)
        with observers.around(execution.run):
            ending = _call_agent(execution)
        execution.check_all_replayed()
    except StewardError as error:
        ending = Ending("failed", error.code, *map(jsontext.clean_text, (error.message, error.detail)))
    except Exception as error:
        if is_outage(error):
            raise
        ending = _unexpected(execution.run)
    interrupt = execution.lease.interrupt
    # An agent may have swallowed an interrupt. A shutdown alone is no reason to drop a finished answer.
    if interrupt and not (isinstance(interrupt, HandBack) and not interrupt.__traceback__):
        raise interrupt
    if execution.open_steps:
        raise Fatal(ending.error_code or "agent_error", ending.error_message or _fault(), ending.error_detail)
    conclude(execution, ending)


def _call_agent(execution: Execution) -> Ending:
    run = execution.run
    files = attachments.gather_files(execution.user, run.input.get("attachments", ()))
    input = Input(run.message, files, jsontext.plain(run.input.get("data")))
    output = catalog.build(execution.config.agent).call(input, RunContext(execution))
    if not isinstance(output, Output):
        raise TypeError(
            f"The agent {run.agent!r} returned {type(output).__name__}, and must return an Output."
        )
    data = jsontext.loads(jsontext.dumps(output.data))
    return Ending("succeeded", answer=jsontext.clean_text(str(output.answer or "")), data=data)


def _unexpected(run: Run) -> Ending:
    logger.exception("Run %s of %s failed unexpectedly.", run.pk, run.agent)
    return Ending("failed", "agent_error", _fault(), jsontext.clean_text(traceback.format_exc()))


def _fault() -> str:
    return _("The agent failed because of a fault in its code. Staff can find the details in the log.")
