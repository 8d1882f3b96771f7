"""Waits for an abuser's runs without adding to the load."""

import time

from benchmarks.abuse import Stage


def succeeded(stage: Stage, agent: str, seconds: float = 180) -> int:
    """How many of this agent's runs have succeeded, once all have ended or the time is up."""
    query = f"SELECT count(*) FROM steward_run WHERE agent = '{agent}' AND "
    until = time.monotonic() + seconds
    while stage.site.sql(query + "finished_at IS NULL")[0][0] and time.monotonic() < until:
        time.sleep(1)
    return stage.site.sql(query + "status = 'succeeded'")[0][0]
