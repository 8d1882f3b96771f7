"""Runs a second through REST with listeners, against the first release, and how soon each piece arrives.

python -m benchmarks.throughput [SECONDS]

The first release is unpacked and installed into .benchmarks_cache on first use.
"""

import asyncio
import statistics
import sys
import time

from benchmarks.crowd import Crowd, crowd
from benchmarks.environments import FIRST_RELEASE, manage_of
from benchmarks.reference import report

WARM_UP_SECONDS, SECONDS, ROUNDS = 15, 25, 3
# A run lasts over four seconds, so it takes this many people at once to keep two cores busy.
AT_ONCE = 200


async def most_runs(people: Crowd, seconds: float) -> float:
    """Everyone asks again as soon as they have their answer."""
    ends: list[bool] = []

    async def go_on(after: float) -> None:
        await asyncio.sleep(after)
        while not over:
            ends.append(await people.ask())

    over = False
    askers = asyncio.gather(*(go_on(n / AT_ONCE * WARM_UP_SECONDS / 2) for n in range(AT_ONCE)))
    await asyncio.sleep(WARM_UP_SECONDS)
    earlier, cpu, start = len(ends), people.cpu(), time.monotonic()
    people.delays.clear()
    await asyncio.sleep(seconds)
    over, runs = True, len(ends) - earlier
    rate = runs / (time.monotonic() - start)
    print(f"  {rate:.1f} runs a second at most. {people.cpu_since(cpu, runs)}. {delays(people)}", flush=True)
    await askers
    if not all(ends):
        raise RuntimeError(f"Not all runs were followed to their end: {people.failures}")
    return rate


async def steadily(people: Crowd, rate: float, seconds: float) -> float:
    """The 95th percentile of the pieces' delays, while runs start by the clock."""
    people.delays.clear()
    cpu = people.cpu()
    ends = await people.ask_steadily(int(rate * seconds), rate)
    print(f"  At {rate:.1f} runs a second: {people.cpu_since(cpu, len(ends))}. {delays(people)}", flush=True)
    if not all(ends):
        raise RuntimeError(f"Not all runs were followed to their end: {people.failures}")
    return statistics.quantiles(people.delays, n=20)[18]


def delays(people: Crowd) -> str:
    cuts = statistics.quantiles(people.delays, n=20)
    return f"A piece takes {cuts[9]:.0f} ms in the median, and {cuts[18]:.0f} ms at the 95th percentile."


async def compare(first_release: Crowd, checkout: Crowd, seconds: float) -> tuple[float, float]:
    """The two take turns, so that the machine's moods reach both alike."""
    rates: dict[str, list[float]] = {FIRST_RELEASE: [], "This checkout": []}
    async with first_release.served(), checkout.served():
        for _ in range(ROUNDS):
            for (name, found), people in zip(rates.items(), (first_release, checkout), strict=True):
                print(name)
                found.append(await most_runs(people, seconds))
        before, now = map(statistics.median, rates.values())
        # At its own limit any site is late, so the delay is judged at the first release's.
        await asyncio.sleep(WARM_UP_SECONDS / 2)
        await steadily(checkout, before / 2, seconds)  # for comparison, with cores to spare
        return now / before, await steadily(checkout, before, seconds)


def main() -> None:
    seconds = float(sys.argv[1]) if sys.argv[1:] else SECONDS
    threads = "--concurrency", str(2 * AT_ONCE)
    with crowd(*threads, manage=manage_of(FIRST_RELEASE)) as first_release, crowd(*threads) as checkout:
        ratio, delay = asyncio.run(compare(first_release, checkout, seconds))
    report(
        (f"Runs a second against {FIRST_RELEASE}", ratio, ">=", 2),
        ("From the model to the listener, 95th percentile in ms", delay, "<=", 150),
    )


if __name__ == "__main__":
    main()
