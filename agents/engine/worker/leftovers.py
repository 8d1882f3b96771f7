"""Checks that runs which have ended hold nothing: no open step, and no part of a budget."""

import logging

from agents.accounting import reservations
from agents.engine.journal.ending import close_what_is_left
from agents.models import Step
from agents.models.run import ACTIVE
from agents.models.step import OPEN
from tools.plumbing import sql
from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.engine")

EVERY_SECONDS = 10


def clear() -> None:
    open_steps = sql.values(Step, ("run", "run__root", "run__status"), status__in=OPEN)
    for root_id in {root or run for run, root, status in open_steps if status not in ACTIVE}:
        try:
            if close_what_is_left(root_id):
                logger.warning("Run %s had ended with steps still open. They are closed now.", root_id)
        except Exception as error:  # one run must not stand in the way of the rest
            if is_outage(error):
                raise
            logger.exception("The steps of run %s could not be closed.", root_id)
    for use in reservations.release_unclaimed():
        logger.warning("The count of the budget for %s held reservations of no call. They are released.", use)
