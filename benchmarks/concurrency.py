"""500 runs at once on one worker and one web process, each with a listener and three 10 s waits.

python -m benchmarks.concurrency
"""

import http.client
import json
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.reference import QUESTION, full_stack, reference_turn, report, resident_mb

RUNS, WAIT_SECONDS = 500, 10
CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


def slow_turn(body: dict[str, Any]) -> Any:
    time.sleep(WAIT_SECONDS)
    return reference_turn(body)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    with full_stack() as (site, model):
        # They are all one person's, who gets four fifths of a worker.
        site.ready_workers(1, "--concurrency", str(RUNS * 5 // 4))
        headers = {"Authorization": site.api.headers["Authorization"], "Content-Type": "application/json"}

        def ask_and_listen() -> bool:
            # The plainest client, because this process shares the cores with what it measures.
            with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=120)) as client:
                body = json.dumps({"agent": "assistant", "message": QUESTION})
                client.request("POST", "/api/v1/runs/", body, headers)
                reply = client.getresponse()
                if reply.status != 201:
                    return False
                client.request("GET", f"/api/v1/runs/{json.load(reply)['id']}/events/", None, headers)
                last = client.getresponse().read().decode().rpartition("data: ")[2]
                return json.loads(last).get("status") == "succeeded"

        model.respond = reference_turn
        ask_and_listen()  # to warm up
        model.respond, start = slow_turn, time.perf_counter()
        ask_and_listen()
        one = time.perf_counter() - start

        assert site.process
        processes = {"web": site.process.pid, "worker": site.workers[0].pid}
        before = {name: cpu_seconds(pid) for name, pid in processes.items()}
        connections, pages, start = [], [], time.perf_counter()
        with ThreadPoolExecutor(RUNS) as pool:
            jobs = [pool.submit(lambda: (ask_and_listen(), time.perf_counter() - start)) for _ in range(RUNS)]
            while wait(jobs, timeout=0.5).not_done:
                connections.append(site.sql(CONNECTIONS)[0][0])
                page = site.api.get("/api/v1/agents/")
                pages.append(page.elapsed.total_seconds() if page.is_success else float("inf"))
        succeeded, ends = zip(*(job.result() for job in jobs), strict=True)
        memory = resident_mb(site.workers[0].pid, "VmHWM")
        for name, pid in processes.items():
            each = (cpu_seconds(pid) - before[name]) / RUNS
            print(f"The {name} process spent {each * 1000:.0f} ms of CPU on each run.")
    print(f"One run took {one:.1f} s, and {RUNS} at once {max(ends):.1f} s.")
    print(
        f"Another page answered in a median of {statistics.median(pages):.2f} s, at worst {max(pages):.2f} s."
    )
    report(
        ("Runs that succeeded", sum(succeeded), ">=", RUNS),
        ("Other pages that failed", pages.count(float("inf")), "<=", 0),
        ("Time against one run", max(ends) / one, "<=", 1.5),
        ("Database connections", max(connections), "<=", 25),
        ("The worker's peak memory, MB", memory, "<=", 400),
    )


if __name__ == "__main__":
    main()
