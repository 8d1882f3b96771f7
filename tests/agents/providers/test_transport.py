import contextlib
import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpcore2
import httpx2
import pytest

from agents.providers import Abort, Aborted, Endpoint, ProviderError, Request, complete
from agents.providers.client import transport
from tests.agents.providers.wire import QUESTION, ask, chunk, endpoint, failure
from tests.support.certificates import self_signed
from tests.support.model_server import ModelServer, fail, hold, raw, say, sse

REQUEST = Request([QUESTION])


@pytest.fixture
def tls_server(tmp_path, fresh_client):
    with ModelServer(tls=self_signed(tmp_path / "server.pem")) as running:
        yield running


def assert_aborts(target, wait):
    """Left alone, the attempt would last a minute."""
    abort = Abort()
    with ThreadPoolExecutor(1) as pool:
        attempt = pool.submit(complete, target, REQUEST, abort=abort)
        wait()
        abort.set()
        assert isinstance(attempt.exception(5), Aborted)


@pytest.mark.parametrize("after", [None, 0, 1])
def test_abort_hangs_up_on_a_silent_model(server, after):
    ask(server, "A connection to use again.")
    server.script(held := hold(say("one two three"), after=after))
    assert_aborts(endpoint(server, timeout=60), lambda: held.reached.wait(5))
    assert held.hung_up.wait(5)
    assert ask(server, "Next.").message["content"] == "Next."


def test_abort_ends_a_tls_handshake():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        accepted = []

        def wait_for_hello():
            accepted.append(silent.accept()[0])
            accepted[0].recv(1)

        address = f"https://127.0.0.1:{silent.getsockname()[1]}/v1"
        assert_aborts(Endpoint("compatible", "m", base_url=address, timeout=60), wait_for_hello)
        accepted[0].close()


@pytest.mark.skipif(
    sys.platform != "linux", reason="relies on a full backlog leaving a connection unanswered"
)
def test_abort_ends_connecting():
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        address = f"http://127.0.0.1:{full.getsockname()[1]}/v1"
        assert_aborts(Endpoint("compatible", "m", base_url=address, timeout=60), lambda: time.sleep(0.2))


def test_tls_is_verified(tls_server):
    error = failure(tls_server, "Hi")
    assert (error.code, tls_server.requests) == ("bad_base_url", [])
    assert "CERTIFICATE_VERIFY_FAILED" in error.detail


def test_replies_and_aborts_work_over_tls(tls_server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    assert ask(tls_server, "Hi").message["content"] == "Hi"
    tls_server.script(held := hold(say("one two"), after=1))
    assert_aborts(endpoint(tls_server, timeout=60), lambda: held.reached.wait(5))
    assert held.hung_up.wait(5)


def test_large_bodies_pass_over_tls_and_a_connection_that_was_closed_is_replaced(
    tls_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    long = "é" * 1_000_000
    tls_server.respond = lambda body: say(body["messages"][-1]["content"], pieces=7)
    for _ in range(2):
        reply = complete(endpoint(tls_server), Request([{"role": "user", "content": long}]))
        assert reply.message["content"] == long
    assert tls_server.connections == 1
    for connection in list(tls_server._sockets):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
    assert complete(endpoint(tls_server), REQUEST).message["content"] == QUESTION["content"]
    assert tls_server.connections == 2


def test_nothing_is_sent_after_an_abort(server):
    (abort := Abort()).set()
    with pytest.raises(Aborted):
        complete(endpoint(server), REQUEST, abort=abort)
    assert (abort.is_set(), server.requests) == (True, [])


def test_a_late_abort_spares_the_connection_that_another_attempt_now_uses(server):
    server.script("First.", held := hold(say("Second.")))
    complete(endpoint(server), REQUEST, abort=(abort := Abort()))
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(complete, endpoint(server), REQUEST)
        held.reached.wait(5)
        abort.set()
        held.release()
        assert second.result().message["content"] == "Second."


@pytest.mark.parametrize(
    ("turn", "limit"),
    [
        (raw([b": wait\n\n"] * 3000, delay=0.02), "timeout"),
        (hold(), "timeout"),
        (hold(after=0), "read_timeout"),
    ],
)
def test_neither_keep_alives_nor_silence_last_for_ever(server, turn, limit):
    assert failure(server, turn, **{"timeout": 200, limit: 0.15}).code == "provider_timeout"


def test_a_server_that_lingers_after_the_end_mark_is_not_waited_for(server):
    held = hold(raw(sse(chunk(content="Hi"), "[DONE]")), after=1)
    assert ask(server, held, timeout=600).message["content"] == "Hi"
    assert held.hung_up.wait(5)


def test_the_size_of_a_reply_is_bounded(server, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 1000)
    assert failure(server, raw([b"x" * 600] * 2)).code == "reply_too_large"


def test_connections_are_used_again(server, fresh_client):
    for kind in ("compatible", "openai", "compatible"):
        ask(server, "Hi", kind)
    assert server.connections == 1


def test_hundreds_of_attempts_wait_side_by_side(server, fresh_client):
    everyone = threading.Barrier(200, timeout=60)  # twice the HTTP client's default limit
    server.respond = lambda body: say(f"Number {everyone.wait()}")
    with ThreadPoolExecutor(200) as pool:
        replies = list(pool.map(lambda _: complete(endpoint(server, timeout=90), REQUEST), range(200)))
    assert len({reply.message["content"] for reply in replies}) == 200


def test_a_forked_process_opens_its_own_connections(server, fresh_client, monkeypatch):
    ask(server, "Parent")
    monkeypatch.setattr(os, "getpid", lambda: -1)
    ask(server, "Child")
    assert server.connections == 2


def test_neither_the_environment_nor_a_cookie_reaches_a_server(server, fresh_client, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: ambient\nAuthorization: ambient")
    ask(server, say("Hi", headers={"Set-Cookie": "session=ambient"}))
    ask(server, "Hi")
    assert "ambient" not in str(server.headers[1])
    assert "Authorization" not in server.headers[1]


def test_a_proxy_from_the_environment_is_used_and_can_be_hung_up_on(server, fresh_client, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy, contextlib.ExitStack() as accepted:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "elsewhere.test")
        proxy.settimeout(5)
        assert_aborts(endpoint(server, timeout=60), lambda: accepted.enter_context(proxy.accept()[0]).recv(1))
    assert server.connections == 0


@pytest.mark.parametrize(
    ("owner", "name"), [(httpcore2.ConnectionPool, "_network_backend"), (httpx2.HTTPTransport, "_pool")]
)
def test_no_call_is_made_if_a_new_http_library_would_lose_aborts(
    server, fresh_client, monkeypatch, owner, name
):
    def build_and_rename(self, *args, build=owner.__init__, **kwargs):
        build(self, *args, **kwargs)
        self.renamed = vars(self).pop(name)

    monkeypatch.setattr(owner, "__init__", build_and_rename)
    assert "neither cancelled nor timed out" in failure(server, "Hi").detail
    assert server.connections == 0


def test_a_redirect_is_not_followed(server):
    with ModelServer() as other:
        error = failure(server, fail(307, b"", {"Location": f"{other.url}/chat/completions"}), api_key="key")
        assert (error.code, other.connections) == ("bad_base_url", 0)
        assert other.url in error.detail


def test_azure_gets_its_own_header_and_path(server):
    ask(server, "Hi", "azure", api_key=" key\n", base_url=server.url.removesuffix("/v1") + "?api-version=v1")
    assert (server.headers[0]["api-key"], server.headers[0]["Authorization"]) == ("key", None)
    assert server.paths == ["/openai/v1/responses?api-version=v1"]


@pytest.mark.parametrize("suffix", ["/", "/chat/completions", " "])
def test_an_address_may_be_pasted_untidily(server, suffix):
    assert ask(server, "Hi", base_url=server.url + suffix).message["content"] == "Hi"


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1/v1", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/v1"]
)
def test_an_address_that_is_none_is_a_clear_error(server, address):
    assert failure(server, "Hi", base_url=address).code == "bad_base_url"


def test_a_key_that_cannot_be_a_header_is_a_clear_error(server):
    error = failure(server, "Hi", api_key="first\nsecond")
    assert (error.code, server.requests) == ("provider_auth", [])
    assert "second" not in error.detail


def test_a_closed_port_is_unreachable_and_a_password_in_its_address_is_not_shown():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(ProviderError) as caught:
            complete(Endpoint("compatible", "m", base_url=address), REQUEST)
    assert (caught.value.code, caught.value.retries, caught.value.billable) == (
        "provider_unreachable",
        3,
        False,
    )
    assert "hunter2" not in caught.value.detail
