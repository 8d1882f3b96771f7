from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from agents.conf import conf
from agents.engine import celery_app
from agents.management import long_running

HELP = "Start a Celery worker with the flags that suit Steward."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--concurrency", type=int, help="runs at once; default: Celery's setting, or else 200"
    )
    parser.add_argument("--loglevel", default="WARNING")


def handle(command: BaseCommand, **options: Any) -> None:
    if not conf.REDIS_URL:
        raise CommandError("A worker needs REDIS_URL. Without it the web process runs the agents itself.")
    app = celery_app()
    concurrency = options["concurrency"] or app.conf.worker_concurrency or 200
    flags = ["--pool=threads", f"--concurrency={concurrency}", f"--loglevel={options['loglevel']}"]
    flags += ["--prefetch-multiplier=1", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    flags += [f"--queues={conf.CELERY_QUEUE}"] if conf.CELERY_QUEUE else []
    long_running.prepare()
    app.worker_main(["worker", *flags])
