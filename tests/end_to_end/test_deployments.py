"""The site behind a pooler, on Redis over TLS or a socket, and while Redis or PostgreSQL is frozen."""

import datetime
import ipaddress
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.model_server import ModelServer, call, calls, hold, say
from tests.support.pooler import PgBouncer
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis, ServiceMissing, free_port

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres]


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


def look_and_book(body):
    marker = body["messages"][0]["content"]
    done = body["messages"][-1]["role"] == "tool"
    return say("Booked.") if done else calls(call("look", marker=marker), call("book", marker=marker))


def test_behind_pgbouncer_in_transaction_mode_nothing_needs_setting(
    model, redis_server, postgres_server, missing_service
):
    try:
        pooler = PgBouncer(postgres_server)
    except ServiceMissing as error:
        missing_service(str(error))
    model.respond, markers = look_and_book, [f"m{number:02}" for number in range(24)]
    prepared = """
        from django.db import connection
        from agents.models import Run
        from tools.plumbing import sql
        for _ in range(3):
            sql.first(Run, agent="probe")
        print(connection.connection.execute("SELECT count(*) > 0 FROM pg_prepared_statements").fetchone()[0])
    """
    with pooler:
        site = ProbeSite(model, redis=redis_server, postgres=postgres_server)
        assert site.shell(prepared) == "True"  # without a pooler
        site.env["DATABASE_URL"] = pooler.in_front_of(site.env["DATABASE_URL"])
        with site, ThreadPoolExecutor(12) as pool:
            site.ready_workers(1)
            runs = list(pool.map(lambda marker: site.wait(site.ask(marker)), markers))
            assert {run["answer"] for run in runs} == {"Booked."}
            assert sorted(site.bookings()) == markers
            assert site.logs().count("Traceback") == 0
            iterate = "from agents.models import Run; print(sum(1 for _ in Run.objects.iterator(2)))"
            assert site.shell(iterate) == "24"
            report = site.manage("steward", "doctor").stdout
            assert ("through a pooler" in report, "iterator" in report) == (True, False)


def write_certificate(path, address):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))


class RedisThreeWays(Redis):
    """It listens over TLS and on a socket too."""

    def __init__(self, certified="127.0.0.1"):
        super().__init__()
        self.tls_port, self.certificate = free_port(), self.directory / "redis.pem"
        write_certificate(self.certificate, certified)

    def _spawn(self, command):
        more = f"--tls-port {self.tls_port} --tls-auth-clients no --unixsocket redis.sock"
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", self.certificate]
        return super()._spawn([*command, *more.split(), *files])


@pytest.mark.parametrize(
    "address",
    [
        "rediss://127.0.0.1:{0.tls_port}/2?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={0.certificate}",
        "redis+socket://{0.directory}/redis.sock?virtual_host=2",
    ],
    ids=["tls", "socket"],
)
def test_hints_and_live_text_work_with_celerys_spelling(model, address):
    with RedisThreeWays() as redis, ProbeSite(model, env={"REDIS_URL": address.format(redis)}) as site:
        site.ready_workers(1)
        model.script(held := hold(say("Live words here"), after=1))
        run = site.ask("Hello")
        assert next(data for _, kind, data in site.events(run) if kind == "text") == {"text": "Live"}
        held.release()
        assert site.wait(run)["status"] == "succeeded"
        assert "Redis and Celery's broker answer" in site.manage("steward", "doctor").stdout
        assert not [word for word in ("Traceback", "broker is away", "insecure") if word in site.logs()]


@pytest.mark.parametrize(
    ("certified", "query", "accepted"),
    [
        ("127.0.0.1", "", False),
        ("127.0.0.2", "?ssl_ca_certs={0.certificate}", False),
        ("127.0.0.1", "?ssl_ca_certs={0.certificate}", True),
        ("127.0.0.2", "?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_both_the_broker_and_live_text_check_the_certificate(model, certified, query, accepted):
    connect = """
        from agents.conf import conf
        from agents.engine import celery_app
        from agents.engine.live.server import client
        broker = celery_app().connection_for_write()
        for connect in (lambda: broker.ensure_connection(max_retries=0), client(conf.REDIS_URL).ping):
            try:
                print(bool(connect()))
            except Exception as error:
                print(False if "CERTIFICATE_VERIFY_FAILED" in str(error) else error)
    """
    with RedisThreeWays(certified) as redis:
        site = ProbeSite(
            model, env={"REDIS_URL": f"rediss://127.0.0.1:{redis.tls_port}/0{query.format(redis)}"}
        )
        try:
            assert site.shell(connect).split() == [str(accepted)] * 2
        finally:
            site.close()


def test_requests_do_not_wait_for_a_frozen_redis_nor_health_for_a_frozen_database(model):
    """Each would wait 5 s or more if it waited at all."""
    model.respond = say("Hello there.")
    with Redis() as redis, Postgres() as postgres, ProbeSite(model, redis=redis, postgres=postgres) as site:
        site.ready_workers(1)
        site.wait(site.ask("Warm"))
        site.api.timeout = 4
        with redis.frozen():
            runs = [site.ask("Hi") for _ in range(30)]
            assert list(site.events(runs[-1]))[-1][2]["answer"] == "Hello there."
            assert {site.wait(run)["status"] for run in runs} == {"succeeded"}
        with postgres.frozen(), ThreadPoolExecutor(20) as pool:
            replies = list(pool.map(site.api.get, ["/healthz"] * 20))
        assert {(each.status_code, json.loads(each.text)["database"]) for each in replies} == {(503, False)}
        assert site.api.get("/healthz").json() == {"status": "ok", "database": True, "worker": True}
