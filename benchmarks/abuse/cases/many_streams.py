"""One person opens 2,400 streams on a run that waits for an approval, and keeps them open."""

import http.client
import resource
import time
from contextlib import ExitStack, closing

import httpx2

from benchmarks.abuse import Check, Stage
from tests.support.model_server import call

STREAMS, SECONDS = 2400, 15


def abuse(stage: Stage) -> list[Check]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * STREAMS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    site = stage.site
    stage.model.respond = call("send", marker="later")
    own, other = site.api, site.client(stage.keys(1)[0])
    body = {"agent": "probe", "message": "Send it.", "wait": 20}
    runs = {client: client.post("/api/v1/runs/", json=body).json()["id"] for client in (own, other)}

    with ExitStack() as stack:

        def listen(client: httpx2.Client) -> tuple[int, bool, float]:
            connection = stack.enter_context(
                closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60))
            )
            start, headers = time.perf_counter(), {"Authorization": client.headers["Authorization"]}
            connection.request("GET", f"/api/v1/runs/{runs[client]}/events/", headers=headers)
            reply = stack.enter_context(connection.getresponse())
            return reply.status, "Retry-After" in reply.headers, time.perf_counter() - start

        replies = [listen(own) for _ in range(STREAMS)]
        others = [listen(other)[0] for _ in range(3)]
        time.sleep(SECONDS)
    time.sleep(3)
    with ExitStack() as stack:
        again = listen(own)[0]
    opened = sum(status == 200 for status, _, _ in replies)
    refusals = [seconds for status, advised, seconds in replies if status == 429 and advised]
    return [
        ("Streams that they were given", opened, ">=", 1900),
        ("Streams neither opened nor refused with Retry-After", STREAMS - opened - len(refusals), "<=", 0),
        ("The slowest refusal, s", max(refusals, default=float("inf")), "<=", 2),
        ("Streams that another person then opened", others.count(200), ">=", 3),
        ("Streams that they could open after closing theirs", again == 200, ">=", 1),
    ]
