"""Three children that each wait 2 s for their model, against one, through REST, Celery, Redis and PostgreSQL.

python -m benchmarks.children
"""

import statistics
import time
from typing import Any

from benchmarks.reference import full_stack, report
from tests.support.model_server import call, calls, say

WAIT_SECONDS, ROUNDS = 2, 7
PIECES = 20
SETUP = """
from agents.models import Agent
from agents.transfer.importing import import_configuration
import_configuration(b'''
agents:
  - {name: expert, audience: users, system_prompt: expert}
  - {name: lead, audience: users, delegates: [expert]}
workflows:
  - {name: flow, audience: users, steps: [
      {key: ask, agent: expert, message: "{item}", for_each: "{input.data}", at_once: true}]}
''')
"""
WAYS = {"fan_out": "context.call_agents", "lead": "Delegates of one turn", "flow": "A workflow's step"}


def turn(body: dict[str, Any]) -> Any:
    first, last = body["messages"][0], body["messages"][-1]
    if first["content"] == "expert":
        return say(" ".join(["word"] * PIECES), delay=WAIT_SECONDS / PIECES)
    if last["role"] == "tool":
        return say("Done.")
    return calls(*(call("ask_expert", message=f"Part {n}") for n in range(int(last["content"][0]))))


def main() -> None:
    with full_stack() as (site, model):
        model.respond = turn
        site.shell(SETUP)
        site.ready_workers(1)

        def seconds(agent: str, count: int) -> float:
            body = {"agent": agent, "message": str(count), "data": ["Part"] * count, "wait": 30}
            start = time.perf_counter()
            run = site.api.post("/api/v1/runs/", json=body).json()
            took = time.perf_counter() - start
            [(children,)] = site.sql(f"SELECT count(*) FROM steward_run WHERE parent_id = '{run['id']}'")
            if (run["status"], children) != ("succeeded", count):
                raise RuntimeError(f"The run had {children} children, and ended as {run}")
            return took

        results = []
        for agent, way in WAYS.items():
            pairs = [(seconds(agent, 1), seconds(agent, 3)) for _ in range(ROUNDS)]
            one, three = map(statistics.median, zip(*pairs, strict=True))
            print(f"{way}: one child {one:.2f} s, three {three:.2f} s")
            results.append((f"{way}, three against one", three / one, "<=", 1.3))
    report(*results)


if __name__ == "__main__":
    main()
