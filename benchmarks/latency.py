"""From POST to the first text event, through Celery, Redis and PostgreSQL, against a direct call.

python -m benchmarks.latency
"""

import ssl
import statistics
import time
from typing import Any

import httpx2

from benchmarks.reference import MODEL, PACE, full_stack, report
from tests.support.model_server import say

FIRST_TOKEN_SECONDS, WARM_UP, RUNS = 0.3, 10, 100


def slow_start(body: dict[str, Any]) -> Any:
    time.sleep(FIRST_TOKEN_SECONDS - 2 * PACE)  # the stream opens with a piece that has no text
    return say("Hello" + " there" * 19, delay=PACE)


def main() -> None:
    with (
        full_stack() as (site, model),
        httpx2.Client(trust_env=False, verify=ssl.create_default_context()) as client,
    ):
        model.respond = slow_start
        site.ready_workers(1)

        def direct() -> float:
            start, body = time.perf_counter(), {"model": MODEL, "stream": True, "messages": []}
            with client.stream("POST", f"{model.url}/chat/completions", json=body) as reply:
                return min([time.perf_counter() - start for line in reply.iter_lines() if "Hello" in line])

        def through_steward() -> float:
            start = time.perf_counter()
            events = site.events(site.ask("Hi", agent="assistant"))
            return min([time.perf_counter() - start for _, kind, _ in events if kind == "text"])

        samples = [(direct(), through_steward()) for _ in range(WARM_UP + RUNS)][WARM_UP:]
    plain, steward = (statistics.quantiles(times, n=20) for times in zip(*samples, strict=True))
    for name, cuts in (("direct", plain), ("Steward", steward)):
        print(f"{name:8} median {cuts[9] * 1000:.0f} ms, 95th percentile {cuts[18] * 1000:.0f} ms")
    report(
        ("Median", steward[9] / plain[9], "<=", 1.15), ("95th percentile", steward[18] / plain[18], "<=", 1.3)
    )


if __name__ == "__main__":
    main()
