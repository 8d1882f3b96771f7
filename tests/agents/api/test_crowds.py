"""What a process does differently while it holds very many threads or listeners."""

import sys
import threading

import pytest

from agents import engine
from agents.api.stream_places import StreamPlace
from agents.principals import SITE


def test_threads_ask_for_the_interpreter_less_often_while_there_are_many(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2000)
    StreamPlace(SITE).close()
    crowded = sys.getswitchinterval()
    monkeypatch.setattr(threading, "active_count", lambda: 20)
    StreamPlace(SITE).close()
    assert (crowded, sys.getswitchinterval()) == pytest.approx((0.2, 0.005), rel=0.01)


def test_listeners_check_less_often_in_a_crowd_but_never_stop():
    channels = [engine.channel(number) for number in range(10_000)]
    assert engine.stretched(1) == 5
    del channels[1000:]
    assert 2.5 <= engine.stretched(1) < 3
    del channels[10:]
    assert engine.stretched(1) == 1
