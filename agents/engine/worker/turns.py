"""Which run a worker takes next. A message never waits for a place in Celery, whose queue knows no turns."""

import logging
import random
import threading

from django.db import connections, transaction

from agents.engine.journal.lease import Lease
from agents.engine.worker.giving_way import GivingWay
from agents.engine.worker.keeper import keeper
from agents.engine.worker.runner import claim, drive
from agents.engine.worker.sweep import Due, due_runs
from agents.models import Run, Worker
from agents.models.run import RunId
from agents.principals import ASKER_COLUMNS, asker_of
from tools.plumbing import sql
from tools.plumbing.connections import is_outage, release_connections
from tools.plumbing.crowding import allow_for_threads
from tools.plumbing.shares import Asker, Shares

logger = logging.getLogger("steward.engine")


class RunThreads:
    """Daemon threads, because at exit runs are handed back and not waited for.

    A run that waits here is still queued in the database, so a worker that has room takes it from there.
    """

    def __init__(self, size: int, *, reserve: bool = True) -> None:
        self.size = size
        self._shares: Shares[str] = Shares(lambda: size, reserve=reserve)
        self._lock = threading.Lock()
        self._giving_way = GivingWay()

    def busy(self) -> int:
        return max(self._shares.in_use, len(keeper.held))

    def submit(self, run_id: RunId, *, here: bool = False) -> None:
        """With `here`, a run that need not wait is driven on the calling thread."""
        for key, asker in _if_queued(run_id):
            with self._lock:
                if at_once := here and self._shares.has_room(asker):
                    self._shares.take(asker)
                else:
                    self._shares.enqueue(key, asker)
                    self._start_next()
            if at_once:
                self._drive(key, asker)
        if here:
            release_connections()

    def offer(self, due: Due) -> None:
        """Every worker's sweep finds the same runs, so only each asker's first stays here to wait."""
        seen = set()
        with self._lock:
            for run_id, asker in due:
                if asker not in seen or self._shares.has_room(asker):
                    seen.add(asker)
                    self._shares.enqueue(run_id, asker, first=True)
                    self._start_next()

    def _start_next(self) -> None:
        for run_id, asker in self._shares.admit():
            try:
                threading.Thread(
                    target=self._work, args=[run_id, asker], name="steward-run", daemon=True
                ).start()
            except RuntimeError:
                logger.exception("Run %s was left to the sweep.", run_id)
                self._shares.give_back(asker)
                return

    def _work(self, run_id: str, asker: Asker) -> None:
        try:
            self._drive(run_id, asker)
        except BaseException:
            logger.exception("Run %s was left to the sweep.", run_id)
        connections.close_all()

    def _drive(self, run_id: str, asker: Asker) -> None:
        try:
            allow_for_threads()
            with self._giving_way.on_this_thread(lambda: self._shares.held_by(asker)):
                drive(run_id)
        finally:
            with self._lock:
                self._shares.give_back(asker)
                self._start_next()


def drive_next(hinted: RunId) -> str | None:
    """For a pool of processes, which share only the database: drive whichever run's turn it is.

    Returns a run that waited meanwhile, if a place has fallen free for it.
    """
    passed_over: list[str] = []

    def claim_in_turn(run_id: RunId) -> Lease | None:
        with transaction.atomic():
            worker = Worker.objects.select_for_update().filter(pk=keeper.name).first()
            if worker is None:  # it has not reported in yet
                lease = claim(run_id)
            else:
                waiting = [*due_runs(2 * worker.capacity), *_if_queued(run_id)]
                admitted = (key for key, _ in _shares_of(worker, waiting).admit())
                if lease := next(filter(None, map(claim, admitted)), None):
                    passed_over.extend(key for key, _ in waiting if key != str(lease.run.pk))
        return keeper.hold(lease)

    drive(hinted, claim_in_turn)
    return next(iter(passed_over), None)


def _shares_of(worker: Worker, waiting: Due) -> Shares[str]:
    shares: Shares[str] = Shares(lambda: worker.capacity)
    for columns in sql.values(Run, ASKER_COLUMNS, status="running", root=None, worker=worker.name):
        shares.take(asker_of(*columns))
    # No process knows who was served last, so lots decide between equals.
    lots = {asker: random.random() for _, asker in waiting}
    for run_id, asker in sorted(waiting, key=lambda each: lots[each[1]]):
        shares.enqueue(run_id, asker)
    return shares


def _if_queued(run_id: RunId) -> Due:
    try:
        rows = sql.values(Run, ASKER_COLUMNS, pk=run_id, status="queued")
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("Run %s is left to the sweep, because the database is away: %s", run_id, error)
        return []
    return [(str(run_id), asker_of(*columns)) for columns in rows]
