import pytest
from django.db import OperationalError, connection

from agents.models import Run, Worker
from tests.agents.api.conftest import error_of, logged_in


def message_of(reply):
    return reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status", "code", "named"),
    [
        ('{"agent": ', 400, "invalid_json", "line 1"),
        (b"\xff\xfe\xfd", 400, "invalid_json", "JSON"),
        ("[" * 100_000, 400, "invalid_json", "64 levels"),
        ([], 400, "invalid_request", "object"),
        (None, 400, "invalid_request", "agent"),
        ({"agent": "helper", "message": 5}, 400, "invalid_request", "message"),
        ({"agent": "helper", "message": " "}, 400, "empty_message", "empty"),
        ({"agent": "helper", "message": "a", "wait": 61}, 400, "invalid_request", "wait"),
        (
            {"agent": "helper", "message": "a", "conversation_id": "x"},
            400,
            "invalid_request",
            "conversation_id",
        ),
        ({"agent": "helper", "message": "a", "replace": 1}, 400, "invalid_request", "replace"),
        ({"agent": "helper", "message": "a", "conversation": "x"}, 404, "not_found", "conversation"),
        ({"agent": "helper", "attachments": ["notes.txt"]}, 404, "file_not_found", "notes.txt"),
        ({"agent": "nobody", "message": "a"}, 404, "agent_not_found", "nobody"),
        ({"agent": "helper", "data": "a" * 5_000_000}, 413, "request_too_large", "large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_by_name(api, body, status, code, named):
    reply = api.call("POST", "runs/", body)
    assert error_of(reply) == (status, code)
    assert named in message_of(reply)
    assert not Run.objects.exists()


@pytest.mark.parametrize("query", ["limit=0", "limit=x", "status=late", "conversation=1", "cursor=abc"])
def test_a_bad_query_is_refused_by_name(api, query):
    reply = api.call("GET", f"runs/?{query}")
    assert error_of(reply)[0] == 400
    assert message_of(reply).startswith(query.partition("=")[0])


def test_a_cursor_works_only_on_its_own_list(api):
    api.start(), api.start()
    elsewhere = api.read("runs/?limit=1")["next"].replace("/runs/", "/approvals/")
    assert error_of(api.call("GET", elsewhere)) == (400, "invalid_cursor")


def test_wrong_addresses_and_methods_get_the_same_shape(api):
    assert error_of(api.call("POST", "nothing/here/")) == (404, "not_found")
    assert error_of(api.call("GET", "runs/%00/")) == (404, "not_found")
    assert "slash" in message_of(api.call("POST", "runs"))
    reply = api.call("PUT", "runs/")
    assert error_of(reply) == (405, "method_not_allowed")
    assert "POST" in reply["Allow"]


def test_other_media_types_are_refused_with_a_key_or_a_cookie(api, owner):
    page = logged_in(owner, enforce_csrf_checks=True, headers={"X-CSRFToken": "a" * 32})
    page.cookies["csrftoken"] = "a" * 32
    for client in (api, page):
        for media_type in ("text/plain", "application/x-www-form-urlencoded"):
            assert error_of(client.post("/api/v1/runs/", "agent=helper", media_type))[0] == 415
        assert error_of(client.call("POST", "conversations/", form={"agent": "helper"}))[0] == 415
        assert error_of(client.call("POST", "uploads/", {"file": "text"}))[0] == 415
        assert error_of(client.post("/api/v1/uploads/", "no boundary", "multipart/form-data"))[0] == 400
        assert client.call("POST", "runs/", form={"agent": "helper", "message": "Hi"}).status_code == 201


def failing_with(error):
    def refuse(*_):
        raise error

    return connection.execute_wrapper(refuse)


def test_a_database_outage_is_a_503(api):
    with failing_with(OperationalError("the secret host is down")):
        reply, health = api.call("GET", "runs/"), api.call("GET", "/healthz")
    assert error_of(reply) == (503, "database_unavailable")
    assert reply["Retry-After"]
    assert (health.status_code, health.json()["database"]) == (503, False)


def test_a_fault_is_logged_and_not_shown(api, caplog):
    api.raise_request_exception = False
    with failing_with(KeyError("private")):
        reply = api.call("GET", "runs/")
    assert error_of(reply) == (500, "internal_error")
    assert "private" not in message_of(reply)
    assert "private" in caplog.text


def test_health_tells_whether_a_worker_is_alive(client, db, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert client.get("/healthz").json() == {"status": "ok", "database": True, "worker": False}
    Worker.objects.create(name="one", kind="celery", capacity=1)
    assert client.get("/healthz").json()["worker"] is True
