"""Saves rows and lets schedules come due while everything fails, then counts the runs and write-backs."""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from benchmarks.chaos_audit import LEFT_OPEN
from benchmarks.chaos_faults import Faults, failing_site
from tests.support.model_server import say
from tests.support.probe_site import ProbeSite
from tests.support.site import MANAGE

WORKERS = 4
SCHEDULES = 3
ROLLED_BACK = 1_000_000  # the numbers of rows that never commit start here
ASKED = {"agent": "judge", "message": "Judge this.", "run_as": "admin"}
ON_ROWS = {"event": "create", "model": "probe.Enquiry", "fields": ["number"], "write_back": {"verdict": "is"}}
FILE = {
    "agents": [{"name": "judge"}],
    "triggers": [
        {"name": "rows", **ASKED, **ON_ROWS},
        *({"name": f"minutely{n}", **ASKED, "schedule": "* * * * *"} for n in range(SCHEDULES)),
    ],
}
# As a host's command would do it, in autocommit. It may be killed at any point, and started again.
SAVE_ROWS = """
import time
from django.db import Error, connection, transaction
from benchmarks.probe.models import Enquiry

while True:
    try:
        if (number := Enquiry.objects.count()) == {rows}:
            break
        Enquiry(number=number).save()
        if number % 10 == 0:
            with transaction.atomic():
                Enquiry(number={rolled_back} + number).save()
                transaction.set_rollback(True)
    except Error:
        connection.close()
    time.sleep(0.1)
"""
OF_ROWS = "JOIN steward_trigger AS t ON t.id = trigger_id AND t.name = 'rows'"
OPEN = "(outcome IN ('waiting', 'running') OR (status = 'pending' AND due_at IS NOT NULL))"


def number_in(message: str) -> int | None:
    found = re.search(r'"number": (\d+)', message)
    return int(found[1]) if found else None


def model_turn(body: dict[str, Any]) -> Any:
    number = number_in(body["messages"][-1]["content"])
    return say("Nothing new." if number is None else json.dumps({"is": f"judged {number}"}), delay=0.2)


def save_rows(faults: Faults, rows: int) -> None:
    code = SAVE_ROWS.format(rows=rows, rolled_back=ROLLED_BACK)
    env = faults.site.env | {"STEWARD_LOG_LEVEL": "ERROR"}  # or the pool would report each refused connection
    while not faults.over.is_set():
        with subprocess.Popen([*MANAGE, "shell", "--no-imports", "-c", code], env=env) as saver:
            try:
                if saver.wait(20) == 0:
                    return
            except subprocess.TimeoutExpired:
                saver.kill()
                faults.faults["kill of the process that saves"] += 1


def count(site: ProbeSite, rows: str) -> int:
    return site.sql(f"SELECT count(*) FROM {rows}")[0][0]


def is_done(site: ProbeSite, rows: int) -> bool:
    [(saved, still_open, fired)] = site.sql(f"""SELECT
        (SELECT count(*) FROM probe_enquiry),
        (SELECT count(*) FROM steward_firing {OF_ROWS} WHERE {OPEN}),
        (SELECT count(DISTINCT trigger_id) FROM steward_firing WHERE outcome = 'succeeded')""")
    return (saved, still_open, fired) == (rows, 0, SCHEDULES + 1)


def audit(site: ProbeSite, rows: int, first_due: dict[str, Any]) -> tuple[dict[str, int], dict[str, int]]:
    """What must be zero, and what else happened."""
    asked = Counter(number_in(message) for (message,) in site.sql("SELECT message FROM steward_run"))
    scheduled_runs = asked.pop(None, 0)
    history = "SELECT number FROM django_admin_log JOIN probe_enquiry AS e ON e.id::text = object_id"
    written = Counter(number for (number,) in site.sql(history))
    due = set()
    for name, end in site.sql("SELECT name, next_at FROM steward_trigger WHERE next_at IS NOT NULL"):
        minutes = range((end - first_due[name]) // timedelta(minutes=1))
        moments = (first_due[name].astimezone(UTC) + timedelta(minutes=n) for n in minutes)
        due |= {(name, f"due {moment:%Y-%m-%d %H:%M}") for moment in moments}
    firings = site.sql("""SELECT name, identity, outcome FROM steward_firing
        JOIN steward_trigger AS t ON t.id = trigger_id WHERE event = 'schedule'""")
    fired = Counter((name, identity) for name, identity, _ in firings)
    skipped = sum(outcome == "skipped" for *_, outcome in firings)
    violations = {
        "rows without a run": sum(not asked[number] for number in range(rows)),
        "rows with more than one run": sum(n > 1 for n in asked.values()),
        "firings beyond the rows that committed": max(0, count(site, f"steward_firing {OF_ROWS}") - rows),
        "write-backs missing": sum(not written[number] for number in range(rows)),
        "write-backs doubled": sum(n > 1 for n in written.values()),
        "rows with a wrong value": count(site, "probe_enquiry WHERE verdict <> 'judged ' || number"),
        "due times that did not fire": len(due - fired.keys()),
        "schedules that stand still": count(site, "steward_trigger WHERE next_at < now()"),
        "firings beyond one for each due time": fired.total() - len(due & fired.keys()),
        "due times with no run or several": abs(scheduled_runs + skipped - len(due)),
        "firings failed or left open": count(site, f"steward_firing WHERE outcome = 'failed' OR {OPEN}"),
        **{name: count(site, query) for name, query in LEFT_OPEN.items()},
    }
    return violations, {
        "rows": count(site, "probe_enquiry"),
        "runs for rows": asked.total(),
        "write-backs": written.total(),
        "due times": len(due),
        "runs for due times": scheduled_runs,
        "due times skipped, because the run before had not ended": skipped,
        "runs taken over from a lost worker": site.logs().count("lost its worker"),
        "firings whose follow-up was taken over or retried": count(site, "steward_firing WHERE attempts > 1"),
    }


def settle(site: ProbeSite) -> None:
    """Wait until nothing is under way, early enough in a minute for the audit to end before the next."""
    until = time.monotonic() + 180
    busy = f"steward_firing WHERE {OPEN}"
    while time.monotonic() < until and (not 5 < time.time() % 60 < 45 or count(site, busy)):
        time.sleep(0.5)


def run_triggers(rows: int, seed: int) -> tuple[dict[str, int], dict[str, int]]:
    with failing_site(model_turn, WORKERS, seed) as faults:
        site, began = faults.site, time.monotonic()
        first_due = set_up(site)
        faults.play([lambda: save_rows(faults, rows)], lambda: is_done(site, rows), seconds=240 + rows)
        settle(site)
        violations, facts = audit(site, rows, first_due)
        if any(violations.values()):
            print(site.logs()[-20_000:], file=sys.stderr)
            print(
                site.sql("SELECT outcome, note, count(*) FROM steward_firing GROUP BY 1, 2"), file=sys.stderr
            )
        return violations, facts | {"seconds": round(time.monotonic() - began)} | faults.facts


def set_up(site: ProbeSite) -> dict[str, Any]:
    """Returns when each schedule is first due, as read before any worker can see it."""
    printed = site.shell(f"""
        from django.db import transaction
        from agents.features.triggers.models import Trigger
        from agents.transfer.importing import import_configuration
        with transaction.atomic():
            import_configuration({json.dumps(FILE).encode()!r})
            for trigger in Trigger.objects.exclude(next_at=None):
                print(trigger.name, trigger.next_at.isoformat())
    """)
    return {name: datetime.fromisoformat(due) for name, due in map(str.split, printed.splitlines())}
