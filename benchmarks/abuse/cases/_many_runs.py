"""What the cases about a provider share: 300 questions from 30 people, within about ten seconds."""

import time

from benchmarks.abuse import Check, Stage
from tests.support.services import wait_until

RUNS, PEOPLE, PAUSE_SECONDS = 300, 30, 1
OURS = "FROM steward_run WHERE agent = 'probe'"


def ask_and_wait(stage: Stage, keys: list[str]) -> list[Check]:
    def ask(number: int) -> None:
        time.sleep(number / PEOPLE * PAUSE_SECONDS)
        for _ in range(RUNS // PEOPLE):
            body, key = {"agent": "probe", "message": "Hello"}, {"Authorization": f"Bearer {keys[number]}"}
            stage.site.api.post("/api/v1/runs/", json=body, headers=key).raise_for_status()
            time.sleep(PAUSE_SECONDS)

    def have_ended() -> bool:
        time.sleep(0.5)
        return not stage.site.sql(f"SELECT 1 {OURS} AND finished_at IS NULL")

    stage.at_once(PEOPLE, ask)
    wait_until(have_ended, 90, "the runs")
    [(succeeded,)] = stage.site.sql(f"SELECT count(*) {OURS} AND status = 'succeeded'")
    return [("Runs that succeeded", succeeded, ">=", RUNS)]
