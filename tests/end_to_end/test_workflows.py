"""A workflow and its children on real workers, which are killed as it goes."""

import signal

import pytest

from tests.support.model_server import ModelServer, call, hold, say
from tests.support.probe_site import ProbeSite
from tests.support.services import end_process, wait_until

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres]

FILE = """
agents:
  - {name: expert, audience: users, allowed_tools: [book]}
workflows:
  - name: flow
    audience: users
    steps:
      - {key: book, tool: book, args: {marker: first}}
      - {key: tell, tool: notify, args: {marker: first}}
      - {key: ask, agent: expert, message: "{item}", for_each: [a, b, c], at_once: true}
      - {key: pause, wait: 8 seconds}
      - {key: sure, approval: "Go on?", approver: user}
      - {key: last, tool: book, args: {marker: last, pause: -1}}
      - {key: reply, say: "{ask.answer}"}
"""


def test_each_action_is_done_once_and_in_order_though_workers_die(redis_server, postgres_server):
    held = {name: hold(call("book", marker=name)) for name in "abc"}

    def turn(body):
        first, last = body["messages"][0]["content"], body["messages"][-1]
        return say(first) if last["role"] == "tool" else held.pop(first, call("book", marker=first))

    with (
        ModelServer() as model,
        ProbeSite(model, lease=6, redis=redis_server, postgres=postgres_server) as site,
    ):
        model.respond, holds = turn, list(held.values())
        (site.home / "flow.yaml").write_text(FILE)
        site.manage("steward", "import", site.home / "flow.yaml")
        site.ready_workers(2)
        run = site.ask("Go", agent="flow")

        assert all(each.reached.wait(30) for each in holds)
        end_process(site.holder(run), signal.SIGKILL)
        wait_until(lambda: (site.run(run)["delay"] or {}).get("code") == "timer", 60)
        end_process(site.live_workers()[0], signal.SIGKILL)
        site.ready_workers(2)
        wait_until(lambda: site.run(run)["approvals"], 60)
        site.api.post(f"/api/v1/approvals/{site.run(run)['approvals'][0]['id']}/approve/").raise_for_status()
        wait_until(lambda: site.kinds("last"))
        end_process(site.holder(run), signal.SIGKILL)
        site.release("last")

        assert site.wait(run)["answer"] == "a\n\nb\n\nc"
        assert site.sql("SELECT marker FROM probe_booking ORDER BY id") == [
            (each,) for each in ["first", *"abc", "last"]
        ]
        assert (site.kinds("first"), site.kinds("last")) == (["book", "notify"], ["book", "book"])
