"""Counts what a spell of chaos left behind: the tools' own rows and lines, and Steward's record of them."""

import json
from collections import Counter
from dataclasses import dataclass

from tests.support.probe_site import ProbeSite

LEFT_OPEN = {
    "runs or child runs left active": "steward_run WHERE status IN ('queued', 'running', 'waiting')",
    "steps left open": "steward_step WHERE status IN ('running', 'waiting')",
    "approvals left pending": "steward_approval WHERE status = 'pending'",
    "budgets with reservations left": "steward_budgetuse WHERE reserved_cost <> 0 OR reserved_tokens <> 0",
    "budgets that disagree with the log": """(SELECT sum(cost) AS counted FROM steward_budgetuse) AS budget
        WHERE counted IS DISTINCT FROM (SELECT sum(cost) FROM steward_step)""",
}
# The sweep mends leftovers within seconds, which would hide that there were any.
MENDED = ("had ended with steps still open", "held reservations of no call")


@dataclass
class Plan:
    """What one run does, and what the script has done to it."""

    marker: str
    pause: float
    yes: bool  # its last action will be approved
    delegated: bool  # a parent makes a write of its own, and leaves the rest to a child
    cancel_after: float | None
    run: str = ""
    approved_at: float = float("inf")
    cancelled: bool = False


def audit(site: ProbeSite, plans: list[Plan]) -> tuple[dict[str, int], dict[str, int]]:
    """What must be zero, and what else happened."""

    def count(rows: str) -> int:
        return site.sql(f"SELECT count(*) FROM {rows}")[0][0]

    def calls(status: str) -> set[tuple[str, str]]:
        rows = site.sql(f"""
            SELECT key, message FROM steward_step JOIN steward_run ON run_id = steward_run.id
            WHERE kind <> 'llm' AND steward_step.status = '{status}'""")
        return {(key, json.loads(message)["marker"]) for key, message in rows}

    by_marker, logs = {plan.marker: plan for plan in plans}, site.logs()
    statuses = dict(site.sql("SELECT id::text, status FROM steward_run"))
    succeeded, unknown, traces = calls("succeeded"), calls("unknown"), site.traces()
    traced = Counter((kind, marker) for kind, marker, _ in traces)
    writes = Counter(
        ("sign", marker.removeprefix("signed-")) if marker.startswith("signed-") else ("book", marker)
        for marker in site.bookings()
    )
    actions = Counter({call: n for call, n in traced.items() if call[0] in ("notify", "send")})

    # A cancelled run owes only what its log says that it did.
    finished = [plan for plan in plans if not plan.cancelled]
    due = succeeded | {(tool, plan.marker) for plan in finished for tool in ("book", "notify")}
    due |= {("sign", plan.marker) for plan in finished if plan.delegated}
    due |= {("send", plan.marker) for plan in finished if plan.yes}
    violations = {
        "runs lost, stuck or failed": sum(statuses.get(plan.run) != "succeeded" for plan in finished),
        "runs doubled": max(0, count("steward_run WHERE root_id IS NULL") - len(plans)),
        "cancels undone": sum(statuses[plan.run] != "cancelled" for plan in plans if plan.cancelled),
        "writes missing": sum(call[0] in ("book", "sign") and not writes[call] for call in due),
        "writes doubled": sum(n > 1 for n in writes.values()),
        "externals doubled": sum(n > 1 for n in actions.values()),
        "externals unapproved": sum(
            kind == "send" and at < by_marker[marker].approved_at for kind, marker, at in traces
        ),
        "externals missing and not listed as unknown": sum(
            call[0] in ("notify", "send") and not actions[call] for call in due - unknown
        ),
        "writes and externals that the log does not show": len(writes.keys() - succeeded)
        + len(actions.keys() - succeeded - unknown),
        **{name: count(rows) for name, rows in LEFT_OPEN.items()},
        "leftovers that the sweep had to mend": sum(map(logs.count, MENDED)),
    }
    return violations, {
        "runs": len(plans),
        "child runs": count("steward_run WHERE root_id IS NOT NULL"),
        "runs cancelled": len(plans) - len(finished),
        "runs taken over from a lost worker": logs.count("lost its worker"),
        "model calls interrupted": count("steward_step WHERE error_code = 'interrupted'"),
        "writes rolled back": sum(traced["book", each] - writes["book", each] for each in by_marker),
        "writes that timed out": count("steward_step WHERE effect = 'write' AND error_code = 'timeout'"),
        "externals listed as unknown": len(unknown),
    }
