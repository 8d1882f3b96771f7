import pytest
import schemathesis
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from agents.api.routes import routes
from agents.api.schema import openapi
from tests.support.browser import log_in
from tests.support.model_server import call, say

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
OPERATIONS = [(method, path) for path, methods in openapi()["paths"].items() for method in methods]


def test_the_schema_is_valid_complete_and_made_without_a_warning():
    schema = openapi.__wrapped__()
    validate_schema(schema)
    assert not GENERATOR_STATS
    assert len(schema["paths"]) == len(routes)


@pytest.fixture(scope="module")
def published(site):
    client = site.client(site.secret)
    client.post(f"{site.api}/agents/", json={"name": "edited"})
    client.post(f"{site.api}/agents/", json={"name": "doors", "allowed_tools": ["unlock_door", "hand_over"]})
    client.post(f"{site.api}/agents/", json={"name": "open", "audience": "visitors"})
    site.manage("steward", "import", "-", input="{version: 1, knowledge: [{name: policies}]}")
    client.post(
        f"{site.api}/knowledge/policies/documents/", json={"key": "policies", "text": "We open at 9."}
    )
    return schemathesis.openapi.from_url(f"{site.api}/schema/")


@pytest.fixture
def real(site, published, model_server):
    """Things that exist, since random ids would only ever meet a 404."""
    client = site.client(site.secret)
    model_server.script(*[call("unlock_door", door="a", pin="1")] * 3)
    model_server.respond = lambda body: say("Done.")
    upload = client.post(f"{site.api}/uploads/", files={"file": ("a.txt", b"a")}).json()
    body = {"agent": "doors", "message": "Hi", "attachments": [upload["id"]], "wait": 60}
    ended, waiting, doomed = (client.post(f"{site.api}/runs/", json=body).json() for _ in range(3))
    client.post(f"{site.api}/approvals/{ended['approvals'][0]['id']}/approve/")
    client.get(f"{site.api}/runs/{ended['id']}/events/")
    talk = client.post(f"{site.api}/conversations/", json={"agent": "doors"}).json()["id"]
    fact = """
        from django.contrib.auth.models import User
        print(User.objects.get(username="admin").steward_memories.create(text="Likes tea").pk)
    """
    yield {
        "handovers": client.post(f"{site.api}/handovers/", json={"conversation": talk}).json()["id"],
        "held": talk,
        "memories": site.shell(fact),
        "token": client.post(f"{site.api}/visitors/", json={"agent": "open"}).json()["token"],
        "runs": ended["id"],
        "approvals": waiting["approvals"][0]["id"],
        "reject": doomed["approvals"][0]["id"],
        "conversations": ended["conversation"],
        "uploads": upload["id"],
        "unsent": client.post(f"{site.api}/uploads/", files={"file": ("b.txt", b"b")}).json()["id"],
        "agents": "edited",
        "knowledge": "policies",  # the base, and its document
    }
    # The next test's script must not be taken by a run of this one.
    for status in ("waiting", "queued", "running"):
        for run in client.get(f"{site.api}/runs/?status={status}").json()["results"]:
            client.post(f"{site.api}/runs/{run['id']}/cancel/")


@pytest.mark.slow
def test_generated_requests_meet_no_fault_and_no_reply_outside_the_schema(site, published, real):
    # Deleting comes last, and parts before the whole, so that there is a conversation to read.
    ordered = sorted(
        OPERATIONS, key=lambda each: (each[0] == "delete", -len(each[1]) * (each[0] == "delete"))
    )
    best = {(method, path): min(fuzz(published[path][method], site.secret, real)) for method, path in ordered}
    assert {operation: status for operation, status in best.items() if status >= 300} == {}


def fuzz(operation, secret, real):
    statuses = []
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(
        max_examples=15,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(modes))
    def send(case):
        if len(statuses) % 3 != 2:
            aim(case, real)
        reply = case.call(headers={"Authorization": f"Bearer {secret}"})
        statuses.append(reply.status_code)
        case.validate_response(reply, checks=CHECKS)

    send()
    return statuses


def aim(case, real):
    kind = case.path.split("/")[3]
    kind = "unsent" if (case.method.upper(), kind) == ("DELETE", "uploads") else kind
    case.path_parameters = dict.fromkeys(
        case.path_parameters, real.get("reject" if case.path.endswith("/reject/") else kind)
    )
    case.query.pop("cursor", None)
    if isinstance(case.body, dict) and case.path.endswith("/messages/"):
        case.body = {"message": f"Hi {case.body.get('message')}"}
    elif isinstance(case.body, dict) and "agent" in case.body:
        agent = "open" if kind == "visitors" else "assistant"
        case.body |= {"agent": agent, **({"message": "Hi"} if kind == "runs" else {})}
    elif isinstance(case.body, dict) and kind in ("visitors", "handovers", "memories"):
        known = {"token": real["token"], "conversation": real["held"], "message": "Hi", "text": "Hi"}
        case.body |= {name: value for name, value in known.items() if name in case.body}
    elif isinstance(case.body, dict) and case.method.upper() == "POST" and kind == "agents":
        case.body["name"] = f"agent_{case.id.lower()}"
    elif isinstance(case.body, dict) and kind == "knowledge" and "text" in case.body:
        case.body |= {"key": "hours", "text": f"We open at 9. {case.body['text']}", "url": None}
    elif isinstance(case.body, dict) and case.body.get("title") == "":
        case.body["title"] = "Plans"
    elif isinstance(case.body, dict) and case.body.get("file") == b"":
        case.body["file"] = b"Notes"


@pytest.mark.needs_chromium
def test_the_docs_page_runs_an_agent_for_whoever_is_logged_in(site, page, model_server):
    model_server.script("It is 42.")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    log_in(page, site.url, then="/api/v1/docs/")
    page.get_by_text("Send a message to an agent.").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.locator(".live-responses-table").get_by_text("It is 42.").wait_for()
    assert all(address.startswith((site.url, "data:")) for address in addresses)
