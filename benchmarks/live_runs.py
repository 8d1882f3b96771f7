"""2,000 runs that are live at once, each with a listener, on one web process and one worker.

python -m benchmarks.live_runs
"""

import asyncio
import resource
import time

from benchmarks.crowd import Crowd, crowd
from benchmarks.reference import report, resident_mb

RUNS, PER_SECOND, SILENT_SECONDS = 2000, 25, 85


async def follow_all(people: Crowd) -> list[bool]:
    async with people.served():
        await people.ask()  # to warm up
        people.model.silences = (SILENT_SECONDS, 0, 0)
        cpu, start = people.cpu(), time.monotonic()
        ends = await people.ask_steadily(RUNS, PER_SECOND)
    print(f"The last ended after {time.monotonic() - start:.0f} s. {people.cpu_since(cpu, RUNS)}")
    for failure, count in people.failures.items():
        print(f"{count} times: {failure}")
    return ends


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * RUNS), most))
    with crowd("--concurrency", str(RUNS * 5 // 4)) as people:
        ends = asyncio.run(follow_all(people))
        assert people.site.process
        web, worker = (resident_mb(p.pid, "VmHWM") for p in (people.site.process, people.site.workers[0]))
    report(
        ("Runs that were seen to their end", sum(ends), ">=", RUNS),
        ("Runs that were live at once", people.model.most_at_once, ">=", RUNS),
        ("The web process's peak memory, MB", web, "<=", 500),
        ("The worker's peak memory, MB", worker, "<=", 500),
    )


if __name__ == "__main__":
    main()
