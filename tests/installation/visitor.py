"""What a user does on an installed site."""

import json
import re
import time

from tests.support.model_server import call, hold, say
from tests.support.site import PASSWORD

QUESTION = "What is 6 times 7?"
ANSWER = "It comes to 42."
MULTIPLY = call("calculate", operation="multiply", a=6, b=7)


def tool_result(request):
    """The last one in a request to the model."""
    return json.loads(request["messages"][-1]["content"])["result"]


def run_the_main_job(api, model, prefix=""):
    """Ask over REST and follow the events. The model ends its answer only once the start has arrived."""
    answer = hold(say(ANSWER), after=3)
    model.script(MULTIPLY, answer)
    started = api.post(f"{prefix}/api/v1/runs/", json={"agent": "assistant", "message": QUESTION})
    assert started.status_code == 201, started.text
    events, deadline = [], time.monotonic() + 90
    with api.stream("GET", f"{prefix}/api/v1/runs/{started.json()['id']}/events/") as stream:
        for line in stream.iter_lines():
            assert time.monotonic() < deadline, events  # keep-alives would defeat the client's timeout
            if line.startswith("event: "):
                events.append(line.removeprefix("event: "))
            elif line.startswith("data: "):
                last = json.loads(line.removeprefix("data: "))
            if "text" in events:
                answer.release()
    assert (events[-1], last["status"], last["answer"]) == ("done", "succeeded", ANSWER), last
    assert {"tool_call", "tool_result", "text"} <= set(events)
    assert "42" in str(tool_result(model.requests[-1]))
    return last


def log_in(client, path, name):
    client.get(path)
    form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post(path, data=form).status_code == 302
    return client


def open_pages(client, paths, static_url):
    """Each page, and each static file that one names, must answer 200."""
    replies = {path: client.get(path) for path in paths}
    pages = "".join(reply.text for reply in replies.values())
    files = set(re.findall(rf'(?:src|href)="({static_url}[^"]+)"', pages))
    replies |= {path: client.get(path) for path in files}
    assert {path: reply.status_code for path, reply in replies.items() if reply.status_code != 200} == {}
    assert any("/steward/" in path for path in files)
