"""500 runs at once on one worker and one web process, each with a listener and three 10 s waits.

python -m benchmarks.concurrency
"""

import asyncio
import statistics
import time

from benchmarks.crowd import Crowd, crowd
from benchmarks.reference import report, resident_mb

RUNS, WAIT_SECONDS = 500, 10
CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


async def burst(people: Crowd) -> list[tuple[str, float, str, float]]:
    site = people.site
    connections: list[int] = []
    pages: list[float] = []

    def look() -> None:
        connections.append(site.sql(CONNECTIONS)[0][0])
        page = site.api.get("/api/v1/agents/")
        pages.append(page.elapsed.total_seconds() if page.is_success else float("inf"))

    async def watch() -> None:
        while True:
            await asyncio.sleep(0.5)
            await asyncio.to_thread(look)

    async with people.served():
        await people.ask()  # to warm up
        people.model.silences, start = [WAIT_SECONDS] * 3, time.monotonic()
        await people.ask()
        one = time.monotonic() - start
        cpu, start, watching = people.cpu(), time.monotonic(), asyncio.create_task(watch())
        ends = await asyncio.gather(*(people.ask() for _ in range(RUNS)))
        together = time.monotonic() - start
        watching.cancel()
    print(f"One run took {one:.1f} s, and {RUNS} at once {together:.1f} s. {people.cpu_since(cpu, RUNS)}")
    print(
        f"Another page answered in a median of {statistics.median(pages):.2f} s, at worst {max(pages):.2f} s."
    )
    return [
        ("Runs that succeeded", sum(ends), ">=", RUNS),
        ("Other pages that failed", pages.count(float("inf")), "<=", 0),
        ("Time against one run", together / one, "<=", 1.5),
        ("Database connections", max(connections), "<=", 25),
        ("The worker's peak memory, MB", resident_mb(site.workers[0].pid, "VmHWM"), "<=", 400),
    ]


def main() -> None:
    with crowd("--concurrency", str(RUNS * 5 // 4)) as people:
        results = asyncio.run(burst(people))
    report(*results)


if __name__ == "__main__":
    main()
