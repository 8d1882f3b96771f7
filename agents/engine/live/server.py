"""Clients for the site's Redis, and whether it answers, which is known without waiting for it."""

import functools
import os
import threading
import time
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from agents import redis_address
from agents.conf import conf

PATIENT_SECONDS, BRIEF_SECONDS = 5, 0.5
PING_SECONDS = 0.25


@functools.cache
def client(url: str, seconds: float = PATIENT_SECONDS) -> Any:
    address = redis_address.for_client(url)
    # An idle subscription would not notice that its server has gone.
    over_tcp: dict[str, Any] = {} if address.startswith("unix:") else {"socket_keepalive": True}
    return redis.Redis.from_url(
        address,
        max_connections=100_000,  # any number of listeners may catch up at once
        socket_timeout=seconds,
        socket_connect_timeout=min(seconds, 1),
        retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        **over_tcp,
    )


class _Watch:
    def __init__(self, url: str) -> None:
        self.away = False
        threading.Thread(target=self._ping_for_ever, args=[url], name="steward-ping", daemon=True).start()

    def _ping_for_ever(self, url: str) -> None:
        while True:
            try:
                self.away = not client(url, BRIEF_SECONDS).ping()
            except (redis.RedisError, OSError):
                self.away = True
            time.sleep(PING_SECONDS)


@functools.cache
def _watch(url: str, pid: int) -> _Watch:
    return _Watch(url)


def redis_is_away() -> bool:
    return bool(conf.REDIS_URL) and _watch(conf.REDIS_URL, os.getpid()).away
