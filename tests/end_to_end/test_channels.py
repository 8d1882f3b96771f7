"""A whole conversation on each channel, with real web and worker processes, and vendors that misbehave."""

import json
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.messengers import TelegramServer, WhatsAppServer
from tests.support.model_server import ModelServer, call, hold, say
from tests.support.probe_site import ProbeSite
from tests.support.services import end_process, wait_until
from tests.support.site import PASSWORD

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres, pytest.mark.timeout(300)]

FILE = {
    "tool_policies": [{"tool": "book", "approval": "staff"}],
    "agents": [{"name": "support", "audience": "visitors", "allowed_tools": ["send", "book", "hand_over"]}],
}
ENV = {"STEWARD_SETTINGS": json.dumps({"HTTP_ALLOWED_HOSTS": ["127.0.0.1"]})}


@pytest.fixture(params=[WhatsAppServer, TelegramServer])
def stage(request, redis_server, postgres_server):
    services = {"redis": redis_server, "postgres": postgres_server}
    with (
        request.param() as vendor,
        ModelServer() as model,
        ProbeSite(model, lease=6, env=ENV, **services) as site,
    ):
        channel = {"name": "shop", "agent": "support", **vendor.settings}
        site.manage("steward", "import", "-", input=json.dumps(FILE | {"channels": [channel]}))
        site.create_user("ana")
        site.ready_workers(2)
        yield site, vendor, model


def post_form(browser, address, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(address).text)[1]
    return browser.post(address, data={"csrfmiddlewaretoken": token, **fields})


def test_a_question_linking_a_confirmation_an_approval_and_a_hand_over(stage):
    site, vendor, model = stage
    web, staff, seen = site.client(), site.client(site.key("admin", "all")), []

    def deliver(*deliveries):
        """Each three times, at once."""
        with ThreadPoolExecutor(3) as pool:
            for body, headers in deliveries:
                tries = [
                    pool.submit(web.post, "/channels/shop/", content=body, headers=headers) for _ in "abc"
                ]
                assert [each.result().status_code for each in tries] == [200] * 3

    def hear(count=1):
        wait_until(lambda: len(vendor.sent) >= len(seen) + count, 90, f"{count} more after {vendor.texts()}")
        seen.extend(news := vendor.texts()[len(seen) : len(seen) + count])
        return news

    def kill_workers():
        for worker in site.live_workers():
            end_process(worker, signal.SIGKILL)
        site.ready_workers(2)

    model.script(held := hold(), "We open at nine.", call("offer_login"), "Please log in.")
    vendor.troubles.append(vendor.too_fast())
    first, second = vendor.write("When do you open?"), vendor.write("And my order?")
    deliver(second, first)
    assert held.reached.wait(60)
    kill_workers()
    *answers, invitation = hear(3)
    assert answers == ["We open at nine.", "Please log in."]
    assert model.requests[0]["messages"][-1]["content"] == "When do you open?"

    post_form(web, "/accounts/login/", username="ana", password=PASSWORD)
    assert post_form(web, re.search(r"http\S+", invitation)[0]).status_code == 302
    assert "linked to the account ana" in hear()[0]

    model.script(call("send", marker="parcel"), "It is on its way.")
    deliver(vendor.write("Send it"))
    assert "Marker: parcel" in hear()[0]
    deliver(vendor.press(vendor.sent[-1].buttons["Approve"]))
    assert hear(2) == ["Send: Done", "It is on its way."]

    model.script(call("book", marker="seat"), say("Booked."))
    deliver(vendor.write("Book it"))
    assert hear() == ["Book: Waiting for staff to approve"]
    taken, dead = threading.Event(), threading.Event()
    vendor.troubles.append(lambda: (taken.set(), dead.wait(60)))
    staff.post(f"/api/v1/approvals/{staff.get('/api/v1/approvals/').json()['results'][0]['id']}/approve/")
    assert taken.wait(60)
    kill_workers()  # the vendor has the message, and nobody hears its reply
    dead.set()
    site.shell(
        "from agents.features.channels.models import ChannelMessage as M;"
        "from django.utils.timezone import now;"
        "M.objects.filter(status='pending').update(due_at=now())"  # or its claim would last a minute
    )
    assert hear(2) == ["Book: Done", "Booked."]

    model.script(call("hand_over", reason="Asked"))
    deliver(vendor.write("A person, please"))
    assert hear() == ["You are being passed to a person."]
    handover = f"/api/v1/handovers/{staff.get('/api/v1/handovers/').json()['results'][0]['id']}"
    staff.post(f"{handover}/reply/", json={"message": "How can I help?"}).raise_for_status()
    staff.post(f"{handover}/close/").raise_for_status()
    joined, reply, closed = hear(3)
    assert (joined, reply[-16:], closed) == (
        "admin has joined the conversation.",
        "\nHow can I help?",
        "You are talking to the agent again.",
    )

    assert (site.kinds("parcel"), site.bookings(), vendor.refusals, vendor.texts()) == (
        ["send"],
        ["seat"],
        [],
        seen,
    )
    assert site.sql("SELECT count(*) FROM steward_run WHERE via = 'channel'") == [(5,)]
    assert site.sql("SELECT count(*) FROM steward_channelmessage WHERE fate = 'unknown'") == [(1,)]
    assert vendor.token not in site.logs()
