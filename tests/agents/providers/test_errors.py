import json
import time
from email.utils import formatdate

import pytest

from tests.agents.providers.wire import failure, stream
from tests.support.model_server import fail

KEY = "sk-0123456789abcdef"


def exhausted(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "7s"}]
    return [
        {
            "error": {
                "message": "You exceeded your current quota.",
                "status": "RESOURCE_EXHAUSTED",
                "details": details,
            }
        }
    ]


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "the reason"}},
        [{"error": {"message": "the reason"}}],
        {"error": "the reason"},
        {"object": "error", "message": "the reason"},
        {"detail": [{"msg": "the reason"}]},
        {
            "error": {
                "message": "Provider error",
                "metadata": {"raw": json.dumps({"error": {"message": "the reason"}})},
            }
        },
        b"the reason \xff\x00",
    ],
)
def test_staff_get_the_reason_from_any_form_of_body_and_users_do_not(server, body):
    error = failure(server, fail(400, body))
    assert error.code == "bad_request"
    assert all(part in error.detail for part in ("400", "the reason", server.url))
    assert "\x00" not in error.detail
    assert error.message == failure(server, fail(400, "other words")).message


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (401, "No.", "provider_auth"),
        (403, "No.", "provider_auth"),
        (400, "API key not valid.", "provider_auth"),
        (402, "Pay.", "quota_exceeded"),
        (429, {"error": {"type": "insufficient_quota"}}, "quota_exceeded"),
        (429, "Limit reached on tokens per day (TPD)", "quota_exceeded"),
        (429, exhausted("RequestsPerDayPerProject"), "quota_exceeded"),
        (400, "Your credit balance is too low", "quota_exceeded"),
        (429, "Request too large for m on tokens per min (TPM): limit 10, requested 20", "request_too_large"),
        (413, "Request too large for model m on tokens per minute", "request_too_large"),
        (413, b"<html>Too large</html>", "request_too_large"),
        (400, {"error": {"code": "context_length_exceeded"}}, "context_overflow"),
        (400, {"error": {"type": "exceed_context_size_error"}}, "context_overflow"),
        (400, "The maximum context length is 8 tokens", "context_overflow"),
        (400, {"error": {"metadata": {"raw": "prompt is too long: 9 > 8"}}}, "context_overflow"),
        (400, "9 tokens, too large for model with 8", "context_overflow"),
        (400, "Please reduce the length of the messages", "context_overflow"),
        (400, "The input token count (9) exceeds the maximum", "context_overflow"),
        (500, "the request exceeds the available context size", "context_overflow"),
        (400, "max_tokens is too large: 9", "bad_request"),
        (400, "Unsupported parameter: 'temperature' is not supported with this model.", "bad_request"),
        (400, "Invalid schema for function 'model': 'id' not found", "bad_request"),
        (404, "The model `m-1.5` does not exist", "model_not_found"),
        (404, 'model "m" not found, try pulling it first', "model_not_found"),
        (404, {"error": {"code": "DeploymentNotFound"}}, "model_not_found"),
        (404, {"detail": "Not Found"}, "bad_base_url"),
        (405, b"<html>No such model here</html>", "bad_base_url"),
        (400, "m does not support tools", "tools_unsupported"),
        (500, "image input is not supported", "images_unsupported"),
        (400, {"error": {"code": "content_filter"}}, "refused"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(server, status, body, code):
    error = failure(server, fail(status, body))
    assert (error.code, error.retries, error.billable, len(server.requests)) == (code, 0, False, 1)


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (429, "Slow down, or reduce the length of the prompt. See /billing.", "rate_limited"),
        (429, exhausted("RequestsPerMinutePerProject"), "rate_limited"),
        (408, b"", "provider_unavailable"),
        (500, "Oops", "provider_unavailable"),
        (502, b"<html>Bad gateway</html>" * 10_000, "provider_unavailable"),
        (503, "Loading model", "provider_unavailable"),
        (529, "Overloaded", "provider_unavailable"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_passing_fault_is_left_to_the_caller_to_retry(server, status, body, code):
    error = failure(server, fail(status, body))
    assert (error.code, error.retries, error.billable, len(server.requests)) == (code, 3, False, 1)
    assert len(error.detail) < 2000


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, "", 0.25),
        ({"Retry-After": "9"}, "Try again in 3s", 9),
        ({"Retry-After": "-4"}, "", 0),
        ({"Retry-After": "1e30"}, "", 86_400),
        ({"Retry-After": "nan"}, "", None),
        ({"Retry-After": "soon"}, "", None),
        ({}, "", None),
        ({}, "Please try again in 1m2.5s.", 62.5),
        ({}, exhausted("PerMinute"), 7),
    ],
)
def test_the_wait_is_read_where_the_server_states_it(server, headers, body, seconds):
    assert failure(server, fail(429, body, headers)).retry_after == seconds


def test_the_wait_may_be_a_date(server):
    date = formatdate(time.time() + 600, usegmt=True)
    assert 500 < failure(server, fail(503, "", {"Retry-After": date})).retry_after <= 600


def test_an_echoed_key_is_struck_out(server):
    in_stream = failure(server, stream({"error": f"bad {KEY}"}), api_key=KEY)
    server.key = "another"
    in_status = failure(server, "Hi", api_key=KEY)
    assert in_status.code == "provider_auth"
    for error in (in_stream, in_status):
        assert "[key]" in error.detail
        assert KEY not in f"{error} {error!r} {error.message}"
