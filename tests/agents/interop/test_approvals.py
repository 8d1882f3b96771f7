import re

import pytest
from django.test import Client
from django.urls import include, path

from agents.models import Approval, Run
from tests.agents.interop.clients import Mcp, complete, key_of, openai_client, text_of
from tests.support.agent_kit import grant
from tests.support.model_server import call, say
from tests.support.services import wait_until

urlpatterns = [path("ai/", include("agents.urls"))]


def links(text):
    return re.findall(r"http://\S+", text)


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


@pytest.mark.parametrize("stream", [False, True])
def test_a_program_follows_the_notice_through_rest(sdk, server, sent, stream):
    server.script(say("I will write.") + call("mail", to="ann"), "Sent.")

    reply = complete(sdk, stream=stream)

    text = text_of(reply) if stream else reply.choices[0].message.content
    assert text.startswith("I will write.\n\n“Mail”" if stream else "“Mail” has not been done")
    _page, approve, result = links(text)
    assert sent == []
    assert sdk.post(approve, cast_to=object)["status"] == "approved"
    assert wait_until(lambda: sdk.get(result, cast_to=object)["answer"]) == "Sent."
    assert sent == ["ann"]


def test_only_the_person_who_asked_confirms_and_only_once(sdk, server, sent, owner, outsider, staff):
    server.script(call("mail", to="ann"), "Not sent.")
    page = complete(sdk).steward["approvals"][0]["url"]
    approve = {"decision": "approve"}

    assert Client(headers={"Authorization": f"Bearer {sdk.api_key}"}).post(page, approve).status_code == 302
    for other in map(signed_in, [outsider, staff]):
        assert (other.get(page).status_code, other.post(page, approve).status_code) == (404, 404)
    assert signed_in(owner, enforce_csrf_checks=True).post(page, approve).status_code == 403
    assert signed_in(owner).post(page).status_code == 400
    assert signed_in(owner).post(page, {"decision": "reject", "reason": "Too soon"}).status_code == 302
    assert signed_in(owner).post(page, approve).status_code == 409
    wait_until(Run.objects.filter(status="succeeded").exists)
    assert sent == []
    assert "Too soon" in server.requests[-1]["messages"][-1]["content"]


def test_staff_approve_on_the_same_page_and_the_answer_stays_the_askers(sdk, server, owner, staff):
    server.script(call("open_vault"), "The vault stands open.")
    text = complete(sdk).choices[0].message.content
    page, asker, approver = (
        links(text)[0],
        signed_in(owner),
        signed_in(grant(staff, "steward.decide_approval")),
    )

    assert "approval by staff" in text
    assert "<form" not in asker.get(page).text
    assert asker.post(page, {"decision": "approve"}).status_code == 403
    assert approver.post(page, {"decision": "approve"}).status_code == 302
    wait_until(lambda: "stands open" in asker.get(page).text)
    assert "stands open" not in approver.get(page).text


def test_a_host_with_a_prefix_and_strict_settings_is_served(helper, server, owner, settings, live_server):
    settings.ROOT_URLCONF, settings.LOGIN_URL = __name__, "/login/"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.contrib.auth.middleware.LoginRequiredMiddleware"]
    server.script(call("mail", to="ann"), "Hi.")
    key = key_of(owner)
    program = Client(headers={"Authorization": f"Bearer {key}"}, enforce_csrf_checks=True)
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(settings.DATABASES["default"], "ATOMIC_REQUESTS", True)
        text = complete(openai_client(f"{live_server.url}/ai", key)).choices[0].message.content
        assert Mcp(f"{live_server.url}/ai/mcp", key).call("ask_helper", message="Hi").content[0].text == "Hi."

    assert links(text)[0] == f"{live_server.url}/ai/approvals/{Approval.objects.get().pk}/"
    assert program.get("/ai/openai/v1/models").status_code == 200
    assert program.post("/ai/mcp/", ping, "application/json", headers={"Accept": "*/*"}).status_code == 200
