import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpcore2
import pytest

from agents.providers import Request, complete
from agents.providers.replies import pace
from tests.agents.providers.wire import QUESTION, endpoint
from tests.support.model_server import hold, say
from tests.support.services import wait_until

WORDS = " ".join(map(str, range(100)))


def listen(server, heard):
    return complete(endpoint(server, timeout=60), Request([QUESTION]), on_delta=lambda _, text: heard(text))


def test_one_read_serves_many_pieces_of_a_paced_reply(server):
    server.script(say(WORDS, delay=0.003))
    reply = listen(server, (deltas := []).append)
    assert "".join(deltas) == reply.message["content"] == WORDS
    assert len(deltas) < 30


def test_no_pause_comes_before_the_first_text(server, monkeypatch):
    happened = []
    monkeypatch.setattr(pace, "time", SimpleNamespace(**vars(time) | {"sleep": happened.append}))
    server.script(say("one two three", delay=0.05))
    listen(server, happened.append)
    assert happened[0].startswith("one")


def test_what_has_arrived_is_handed_on_before_the_model_falls_silent(server):
    server.script(held := hold(say(WORDS, delay=0.001), after=50))
    deltas = []
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(listen, server, deltas.append)
        try:
            wait_until(lambda: "".join(deltas).endswith(" 49"))
        finally:
            held.release()
        assert reply.result().message["content"] == WORDS


@pytest.mark.parametrize("error", [OSError("full"), httpcore2.ReadError("not the model's"), KeyError("x")])
def test_a_listeners_error_is_not_taken_for_the_servers(server, error):
    def fail(text):
        raise error

    server.script(held := hold(say("one two three"), after=2))
    with pytest.raises(type(error)) as raised:
        listen(server, fail)
    assert raised.value is error
    assert held.hung_up.wait(5)


@pytest.mark.parametrize("falls_silent", [True, False])
def test_a_reply_that_falls_silent_or_ends_does_not_hold_up_the_round(server, monkeypatch, falls_silent):
    monkeypatch.setattr(pace, "PATIENCE_SECONDS", 30)
    paced = say(WORDS, delay=0.005)
    server.script(held := hold(paced, after=50), say(WORDS, delay=0.01))
    if not falls_silent:
        held.release()
    with ThreadPoolExecutor(2) as pool:
        pool.submit(listen, server, len)
        try:
            assert held.reached.wait(20)
            assert pool.submit(listen, server, len).result(20).message["content"] == WORDS
        finally:
            held.release()
