"""The door, in front of an application whose requests end when the test says so."""

import asyncio
import json
from collections import Counter

import pytest

from agents.api.door.callers import recognise
from agents.api.door.intake import Intake
from agents.asgi import Door
from tools.plumbing.connections import release_connections
from tools.plumbing.turns import turn


class Site:
    def __init__(self):
        self.door, self.begun, self.gates, self.status = Door(self.application), [], [], 200

    async def application(self, scope, receive, send):
        await receive()
        key = dict(scope["headers"])[b"authorization"].decode()
        self.begun.append(key)
        if scope["path"] == "/hello/":
            recognise.get()(key.partition("-")[0])
        elif scope["path"] == "/listen/":
            await asyncio.to_thread(release_connections)
            self.gates.append(gate := asyncio.Event())
            await gate.wait()
            await asyncio.to_thread(turn.get().come_back)
        elif scope["path"] != "/healthz":
            self.gates.append(gate := asyncio.Event())
            await gate.wait()
        await send(
            {"type": "http.response.start", "status": self.status, "headers": [(b"Retry-After", b"9")]}
        )

    async def _request(self, key, method, path, accept, more_body, body):
        async def receive():
            return {"type": "http.request", "more_body": more_body, "body": body}

        async def send(message):
            reply.update(message)

        reply, headers = {}, [(b"authorization", key.encode()), (b"accept", accept)]
        await self.door({"type": "http", "method": method, "path": path, "headers": headers}, receive, send)
        return reply

    async def send(
        self, key, count=1, method="POST", path="/runs/", accept=b"*/*", more_body=False, body=b""
    ):
        tasks = [
            asyncio.create_task(self._request(key, method, path, accept, more_body, body))
            for _ in range(count)
        ]
        await settle()
        return tasks

    async def finish(self, tasks):
        async with asyncio.timeout(20):
            while not all(task.done() for task in tasks):
                if self.gates:
                    self.gates.pop(0).set()
                await settle()
        return Counter(task.result()["status"] for task in tasks if not task.cancelled())


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.001)


def statuses(tasks):
    return Counter(task.result()["status"] for task in tasks if task.done())


@pytest.fixture
def site(settings, monkeypatch):
    """One place for the lines, and room for 18 strangers or 20 known people to wait."""
    settings.STEWARD = {**settings.STEWARD, "REQUESTS_AT_ONCE": 1, "MAX_WAITING_REQUESTS": 20}
    monkeypatch.setattr("agents.api.door.visit.WORK_SECONDS", 100)
    return Site()


def on_a_loop(test):
    def run(site):
        asyncio.run(test(site))

    return run


@on_a_loop
async def test_a_flood_gets_half_the_room_and_all_that_is_accepted_ends(site):
    flood = await site.send("ann", 50)
    assert (len(site.begun), statuses(flood)) == (2, {429: 39})
    refusal = flood[-1].result()
    assert 5 <= int(dict(refusal["headers"])[b"retry-after"]) <= 15
    assert json.loads(refusal["body"])["error"]["code"] == "overloaded"
    [page] = await site.send("ann", accept=b"text/html")
    assert page.result()["body"].startswith(b"The site is too busy")
    assert await site.finish(flood) == {200: 11, 429: 39}
    assert await site.finish(await site.send("ann", 11)) == {200: 11}


@on_a_loop
async def test_others_pass_a_flood_or_take_turns_with_it(site):
    tasks = await site.send("ann", 11) + await site.send("bob", 3)
    assert site.begun == ["ann", "ann", "bob"]
    assert await site.finish(tasks) == {200: 14}
    assert site.begun[3:7] == ["ann", "bob", "ann", "bob"]


@on_a_loop
async def test_someone_who_asks_for_little_gets_every_other_place_among_many_floods(site):
    floods = [task for name in "cde" for task in await site.send(name, 5)]
    tasks, earlier = await site.send("bob", 2), len(site.begun)
    assert await site.finish(floods + tasks) == {200: 17}
    assert site.begun[earlier : earlier + 4].count("bob") == 2


@on_a_loop
async def test_a_flood_of_writes_leaves_its_senders_reads_and_the_health_check_alone(site):
    await site.send("ann", 50)
    assert statuses(await site.send("ann", method="GET", path="/healthz")) == {200: 1}
    assert await site.finish(await site.send("ann", 3, method="GET")) == {200: 3}


@on_a_loop
async def test_all_keys_of_one_person_share_one_line(site):
    for number in range(40):
        await site.send(f"ann-{number}", path="/hello/")
    flood = [task for number in range(40) for task in await site.send(f"ann-{number}")]
    assert await site.finish(flood) == {200: 12, 429: 28}


@on_a_loop
async def test_invented_keys_do_not_keep_out_someone_who_is_known(site):
    await site.send("bob", path="/hello/")
    flood = [task for number in range(40) for task in await site.send(f"invented{number}")]
    assert statuses(flood) == {503: 19}
    mine = await site.send("bob", 2)
    assert site.begun[-1] == "bob"
    assert await site.finish(mine) == {200: 2}


@on_a_loop
async def test_when_the_site_says_later_the_same_requests_behind_hear_it_at_once(site):
    same, other = await site.send("ann", 8), await site.send("ann", path="/uploads/")
    site.status = 429
    site.gates[0].set()
    await settle()
    assert (statuses(same), statuses(other), len(site.begun)) == ({429: 7}, {}, 2)


@on_a_loop
async def test_waiting_requests_hold_no_place_and_are_never_refused_afterwards(site):
    listeners = []
    for count in range(1, 31):
        listeners += await site.send("ann", path="/listen/")
        await until(lambda count=count: len(site.gates) == count)
    gates, site.gates = site.gates, []
    flood = await site.send("ann", 50)
    for gate in gates:
        gate.set()
    await asyncio.sleep(0.05)
    assert statuses(listeners) == {}  # they wait for their turn
    await site.finish(flood)
    assert await site.finish(listeners) == {200: 30}


@on_a_loop
async def test_a_body_that_trickles_in_loses_its_place(site):
    await site.send("ann", 3, more_body=True)
    assert len(site.begun) == 2
    await until(lambda: len(site.begun) == 3)


@on_a_loop
async def test_cancelled_requests_leave_nothing_behind(site):
    for task in (cancelled := await site.send("ann", 11)):
        task.cancel()
    await asyncio.wait(cancelled)
    assert await site.finish(await site.send("ann", 11)) == {200: 11}


@on_a_loop
async def test_a_body_beyond_the_rate_waits_and_holds_up_nobody_else(site):
    [large] = await site.send("ann", path="/hello/", body=bytes(50 * 2**20))
    [small] = await site.send("bob", path="/hello/", body=bytes(2**20))
    assert (site.begun, small.done()) == (["bob"], True)
    assert (await large)["status"] == 200


def test_the_rate_counts_all_of_a_callers_requests_and_a_pause_saves_up_one_second(settings):
    settings.STEWARD = {"REQUEST_BYTES_PER_SECOND": 100}
    intake = Intake()
    assert [intake.delay("ann", 50, now=0) for _ in range(4)] == [0, 0, 0.5, 1]
    assert (intake.delay("ann", 0, now=0), intake.delay("bob", 100, now=0)) == (0, 0)
    assert [intake.delay("ann", 100, now=60) for _ in range(2)] == [0, 1]
