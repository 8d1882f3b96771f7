import gc
from collections import deque

import pytest

from agents.api import stream_places
from agents.conf import conf
from agents.models import Run
from tests.agents.api.conftest import error_of, logged_in, with_key
from tools.plumbing.shares import Shares

COMPLETION = {"model": "helper", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def streams(api, settings, monkeypatch):
    """All that the owner can have: four of five."""
    # Without the streams that earlier tests left open.
    monkeypatch.setattr(stream_places, "_shares", Shares(lambda: conf.MAX_STREAMS))
    monkeypatch.setattr(stream_places, "_left", deque())
    settings.STEWARD = {"MAX_STREAMS": 5}
    api.run = api.start()["id"]
    opened = [api.call("GET", f"runs/{api.run}/events/") for _ in range(4)]
    assert [reply.status_code for reply in opened] == [200] * 4
    return opened


def test_someone_with_many_streams_is_refused_at_every_door_and_another_is_not(api, streams, owner, outsider):
    refused = api.call("GET", f"runs/{api.run}/events/")
    assert (error_of(refused), refused["Retry-After"]) == ((429, "too_many_streams"), "5")
    assert logged_in(owner).call("GET", f"/chat/runs/{api.run}/changes/").status_code == 429
    assert (api.call("POST", "/openai/v1/chat/completions", COMPLETION).status_code, Run.objects.count()) == (
        429,
        1,
    )
    other = with_key(outsider)
    assert other.call("GET", f"runs/{other.start()['id']}/events/").status_code == 200


@pytest.mark.parametrize("end", ["read to the end", "never begun"])
def test_a_stream_that_is_over_frees_its_place(api, streams, end):
    if end == "never begun":
        streams.pop()
        gc.collect()
    else:
        api.call("POST", f"runs/{api.run}/cancel/")
        assert b"done" in b"".join(streams[0].streaming_content)
    assert api.call("GET", f"runs/{api.run}/events/").status_code == 200
