"""Steward on Celery: the one task, and the hooks that make a worker sweep and hand runs back."""

from typing import Any

from celery import shared_task, signals
from celery.concurrency.thread import TaskPool as ThreadPool
from celery.worker import state

from agents import engine
from agents.conf import conf
from agents.engine import Service, keeper

_threads: engine.RunThreads | None = None  # in a worker whose pool is threads


@shared_task(name=engine.TASK, ignore_result=True)
def run(run_id: str) -> None:
    if _threads:
        _threads.submit(run_id, here=True)
    elif next_id := engine.drive_next(run_id):
        engine.send_to_celery(next_id)


@signals.worker_ready.connect
def start_sweeping(sender: Any, **_: Any) -> None:
    global _threads
    queues = sender.app.amqp.queues.consume_from
    if not conf.REDIS_URL or (conf.CELERY_QUEUE or sender.app.conf.task_default_queue) not in queues:
        return  # this worker is there for the host's other tasks
    capacity = sender.pool.limit
    if isinstance(sender.pool, ThreadPool):
        # What the sweep finds runs here at once, so runs go on while Redis is away.
        _threads = engine.RunThreads(capacity)
        keeper.serve(Service("celery", capacity, _threads.busy, _threads.offer))
        engine.stand_in_for_hints(_threads.submit)
        return

    def offer(due: engine.Due) -> None:
        # Only as many as can start now, or a backlog would be sent round and round.
        for run_id, _ in due[: max(0, capacity - len(state.reserved_requests))]:
            engine.send_to_celery(run_id)

    keeper.serve(Service("celery", capacity, lambda: len(state.reserved_requests), offer))


@signals.worker_shutting_down.connect
def hand_runs_back(**_: Any) -> None:
    keeper.begin_shutdown()


@signals.worker_shutdown.connect
def sign_off(**_: Any) -> None:
    keeper.drain()
