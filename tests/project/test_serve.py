import json
import re
import signal
import socket
import sys

import httpx2
import pytest
import redis

from project import allocator
from tests.project.processes import environment, run
from tests.support.model_server import ModelServer
from tests.support.probe_site import ProbeSite
from tests.support.services import Server, free_port, wait_until
from tests.support.site import MANAGE, Site


class NewSite(Server):
    """`steward serve` as a newcomer runs it: nothing migrated, and with its own worker."""

    def __init__(self, **variables):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = environment(self.directory, **variables)

    def _launch(self):
        (self.directory / "server.log").write_text("")
        return self._spawn([*MANAGE, "steward", "serve", "--port", str(self.port)], env=self.env)

    def _ready(self):
        return f"{self.url}/admin/" in self.logs()


def log_in(url, username, password, **headers):
    with httpx2.Client(base_url=url, trust_env=False, headers=headers, timeout=30) as client:
        token = client.get("/admin/login/").cookies["csrftoken"]
        form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
        return client.post("/admin/login/", data=form).status_code


@pytest.mark.slow
def test_the_first_start_shows_a_password_once_and_it_keeps_working():
    with NewSite(DJANGO_SUPERUSER_USERNAME="boss") as site:
        password = re.search(r"Password: (\S+)", site.logs())[1]
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait(30) == 0
        assert "Traceback" not in site.logs()

        site.start()
        assert "Login: boss" in site.logs()
        assert password not in site.logs()
        assert log_in(site.url, "boss", password) == 302

        # No proxy is configured, so a caller cannot claim a new address for each guess.
        guesses = [
            log_in(site.url, "boss", "wrong", **{"X-Forwarded-For": f"127.0.0.{n}"}) for n in range(2, 8)
        ]
        assert guesses == [200] * 5 + [429]
        site.stop()
        assert site.process.returncode == 0


@pytest.mark.slow
def test_a_stream_reaches_a_client_of_http_1_0_without_chunks():
    with ModelServer() as model, ProbeSite(model) as site:
        model.script("Hi.")
        head = f"Host: 127.0.0.1\r\nAuthorization: {site.api.headers['Authorization']}"
        request = f"GET /api/v1/runs/{site.ask('Hello', 'assistant')}/events/ HTTP/1.0\r\n{head}\r\n\r\n"
        with socket.create_connection(("127.0.0.1", site.port), 60) as client, client.makefile() as reply:
            client.sendall(request.encode())
            assert json.loads(reply.read().rpartition("data: ")[2])["answer"] == "Hi."


@pytest.mark.slow
def test_a_busy_port_is_reported_before_anything_is_set_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(tmp_path, "steward", "serve", "--port", str(port))
    assert result.returncode == 1
    assert f"Port {port} is already in use" in result.stderr
    assert "Login" not in result.stdout


@pytest.mark.slow
def test_an_unreachable_database_is_explained(tmp_path):
    pytest.importorskip("psycopg")
    address = f"postgres://steward:hunter2@127.0.0.1:{free_port()}/steward"
    result = run(tmp_path, "steward", "serve", "--port", "0", DATABASE_URL=address)
    assert "Check DATABASE_URL" in result.stderr
    assert "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.needs_redis
def test_with_redis_a_worker_starts_and_does_not_outlive_a_killed_server(redis_server):
    address = redis_server.create_database()

    def worker_is_listening():
        clients = [client for client in broker.client_list() if client["db"] == address.rpartition("/")[2]]
        return any(client["cmd"] == "brpop" for client in clients)

    with redis.Redis.from_url(redis_server.url) as broker, NewSite(REDIS_URL=address) as site:
        wait_until(worker_is_listening, 60, "the worker")
        site.kill()
        wait_until(lambda: not worker_is_listening(), 60, "the worker to end")


@pytest.mark.skipif(sys.platform != "linux", reason="it is for glibc")
@pytest.mark.parametrize("chosen", [{}, {"GLIBC_TUNABLES": "glibc.malloc.arena_max=8"}])
def test_a_worker_starts_again_once_with_the_allocators_settings(tmp_path, chosen):
    code = "import os, project.cli; print(os.environ.get('GLIBC_TUNABLES'), flush=True); project.cli.main()"
    result = run(tmp_path, "worker", program=[sys.executable, "-c", code], **chosen)
    assert result.stdout.split()[1:] == [chosen.get("GLIBC_TUNABLES", allocator.TUNABLES)]
    assert "A worker needs REDIS_URL" in result.stderr


@pytest.mark.needs_postgres
def test_the_site_is_back_as_soon_as_postgres_is(postgres_server):
    with Site(postgres=postgres_server) as site:
        assert log_in(site.url, "admin", "wrong") == 200
        postgres_server.restart()
        assert log_in(site.url, "admin", site.env["DJANGO_SUPERUSER_PASSWORD"]) == 302
