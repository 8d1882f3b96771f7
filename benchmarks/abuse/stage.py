"""What an abuse works with."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from tests.support.model_server import ModelServer
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

T = TypeVar("T")
Check = tuple[str, float, str, float]  # the measure, its value, "<=" or ">=", and the target


@dataclass
class Stage:
    """`site.api` is the abuser's client. `model` serves every agent but the bystander's."""

    site: ProbeSite
    model: ModelServer
    redis: Redis
    postgres: Postgres

    def keys(self, count: int, prefix: str = "person") -> list[str]:
        """An API key for each of so many ordinary users."""
        return self.site.shell(f"""
            from django.contrib.auth import get_user_model
            from django.core.management import call_command
            for number in range({count}):
                user, _ = get_user_model().objects.get_or_create(username={prefix!r} + str(number))
                call_command("steward", "key", user.username)
        """).split()

    def cookies(self, username: str) -> dict[str, str]:
        """Those of a browser in which this user has logged in. A user who does not exist yet is added."""
        session = self.site.shell(f"""
            from django.contrib.auth import get_user_model
            from django.test import Client
            client = Client()
            client.force_login(get_user_model().objects.get_or_create(username={username!r})[0])
            print(client.cookies["sessionid"].value)
        """)
        return {"sessionid": session}

    def browser(self, username: str) -> httpx2.Client:
        """A client for getting pages as this user. `admin` is a superuser."""
        client = self.site.client()
        client.cookies.update(self.cookies(username))
        return client

    def configure(self, text: str) -> None:
        """Import a configuration file, in YAML or JSON."""
        self.site.manage("steward", "import", "-", input=text)

    @staticmethod
    def at_once(count: int, job: Callable[[int], T]) -> list[T]:
        """Call `job` with each number below `count`, each on a thread of its own."""
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(job, range(count)))

    @staticmethod
    def repeat(job: Callable[[], Any], seconds: float = 8) -> list[Any]:
        """Call `job` again and again for so long, and return its results."""
        until, results = time.monotonic() + seconds, []
        while time.monotonic() < until:
            results.append(job())
        return results
