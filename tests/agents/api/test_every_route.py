"""Every route, tried by nobody, an outsider, the owner, staff who lack the permission, and two visitors."""

import uuid
from typing import Any, NamedTuple

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import URLResolver, reverse

from agents import urls
from agents.features.channels.models import Channel
from agents.features.handover import taking
from agents.features.knowledge.models import KnowledgeBase
from agents.features.memory.models import Memory
from agents.models import Agent
from agents.testing import call
from tests.agents.api.conftest import Api, logged_in, with_key
from tests.agents.storefront.conftest import visit
from tools import registry
from tools.models import SignIn

PRIVATE = "the owner's private words"

# The statuses for nobody, an outsider, the owner and staff.
PUBLIC = (200, 200, 200, 200)
SIGNED_IN = (401, 200, 200, 200)
CREATES = (401, 201, 201, 201)
OWNER_ONLY = (401, 404, 200, 404)
BY_PERMISSION = (401, 403, 403, 403)
PAGE = (302, 200, 200, 200)
UNUSED = (302, 404, 404, 404)  # a sign-in that none of their tools needs

KEY, COOKIE = ("key",), ("cookie",)
COMPLETION = {"model": "helper", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class Row(NamedTuple):
    name: str
    method: str
    statuses: tuple
    argument: str = ""  # of the address: each word names one of the owner's `things`, or stands for itself
    body: Any = None  # JSON, or a function that gives a form
    logins: tuple = ("key", "cookie")


# On every other route a visitor fares as the owner does, and a second visitor as the outsider.
LOG_IN = (403, 403)
FOR_VISITORS = {
    **dict.fromkeys(
        ["api-tools", "api-presets", "api-usage", "api-adopt", "api-memories", "api-memory"], LOG_IN
    ),
    "api-knowledge-search": LOG_IN,
    **dict.fromkeys(
        ["openai-models", "openai-model", "openai-completions", "mcp", "mcp-without-slash"], (401, 401)
    ),
    **dict.fromkeys(
        ["approval", "channels", "channel-link", "connections", "connection", "connection-callback"],
        (302, 302),
    ),
}


TABLE = [
    Row("healthz", "GET", PUBLIC),
    Row("api-schema", "GET", PUBLIC),
    Row("api-docs", "GET", PUBLIC),
    Row("api-docs-asset", "GET", PUBLIC, "swagger-ui.css"),
    Row("api-unknown", "GET", (404, 404, 404, 404), "nothing/"),
    Row("trigger", "POST", (404, 404, 404, 404), "nothing", {}),
    Row("channel", "POST", (403, 403, 403, 403), "bot", {}),  # only the vendor's signature counts
    Row("channels", "GET", PAGE, logins=COOKIE),
    Row("channel-link", "GET", (302, 410, 410, 410), "bot guessed", logins=COOKIE),
    Row("connections", "GET", PAGE, logins=COOKIE),
    Row("connection", "GET", UNUSED, "1", logins=COOKIE),
    Row("connection-callback", "GET", UNUSED, "crm", logins=COOKIE),
    Row("connection-client", "GET", PUBLIC, "crm"),
    Row("api-agents", "GET", SIGNED_IN),
    Row("api-agents", "POST", BY_PERMISSION, body={"name": "mine"}),
    Row("api-agent", "GET", SIGNED_IN, "helper"),
    Row("api-agent", "PATCH", BY_PERMISSION, "helper", {"label": "Mine"}),
    Row("api-tools", "GET", BY_PERMISSION),
    Row("api-presets", "GET", BY_PERMISSION),
    Row("api-usage", "GET", SIGNED_IN),
    Row("api-runs", "GET", SIGNED_IN),
    Row("api-runs", "POST", CREATES, body={"agent": "helper", "message": "Hi"}),
    Row("api-run", "GET", OWNER_ONLY, "run"),
    Row("api-run-steps", "GET", OWNER_ONLY, "run"),
    Row("api-run-events", "GET", OWNER_ONLY, "run"),
    Row("api-run-cancel", "POST", OWNER_ONLY, "run"),
    Row("api-run-feedback", "POST", OWNER_ONLY, "run", {"rating": "up"}),
    Row("api-approvals", "GET", SIGNED_IN),
    Row("api-approval", "GET", OWNER_ONLY, "approval"),
    Row("api-approve", "POST", OWNER_ONLY, "approval"),
    Row("api-reject", "POST", OWNER_ONLY, "approval"),
    Row("api-conversations", "GET", SIGNED_IN),
    Row("api-conversations", "POST", CREATES, body={"agent": "helper"}),
    Row("api-conversation", "GET", OWNER_ONLY, "conversation"),
    Row("api-conversation", "PATCH", OWNER_ONLY, "conversation", {"title": "Mine"}),
    Row("api-conversation", "DELETE", (401, 404, 204, 404), "conversation"),
    Row("api-messages", "GET", OWNER_ONLY, "conversation"),
    Row("api-messages", "POST", (401, 404, 202, 404), "conversation", {"message": "Hi"}),
    Row("api-conversation-events", "GET", OWNER_ONLY, "conversation"),
    Row("api-own-handover", "POST", OWNER_ONLY, "conversation"),
    Row("api-own-handover", "DELETE", (401, 404, 204, 404), "conversation"),
    Row("api-own-address", "POST", (401, 404, 204, 404), "conversation", {"email": "a@example.com"}),
    Row("api-visitors", "POST", (201, 201, 201, 201), body={"agent": "helper"}),
    Row("api-adopt", "POST", SIGNED_IN, body={"token": "none"}),
    Row("api-memories", "GET", SIGNED_IN),
    Row("api-memories", "DELETE", (401, 204, 204, 204)),
    Row("api-memory", "PATCH", OWNER_ONLY, "memory", {"text": "Mine"}),
    Row("api-memory", "DELETE", (401, 404, 204, 404), "memory"),
    Row("api-handovers", "GET", BY_PERMISSION),
    Row("api-handovers", "POST", BY_PERMISSION, body={"conversation": str(uuid.uuid4())}),
    *(Row(f"api-handover{part}", "GET", BY_PERMISSION, "handover") for part in ("", "-messages", "-notes")),
    *(
        Row(f"api-handover-{part}", "POST", BY_PERMISSION, "handover")
        for part in ("claim", "release", "close")
    ),
    *(
        Row(f"api-handover-{part}", "POST", BY_PERMISSION, "handover", {"message": "Hi"})
        for part in ("reply", "notes")
    ),
    Row("api-uploads", "POST", CREATES, body=lambda: {"file": SimpleUploadedFile("a.txt", b"a")}),
    Row("api-upload", "GET", OWNER_ONLY, "upload"),
    Row("api-upload", "DELETE", (401, 404, 204, 404), "unsent"),
    Row("api-documents", "GET", BY_PERMISSION, "policies"),
    Row("api-documents", "POST", BY_PERMISSION, "policies", {"key": "a", "text": "A"}),
    Row("api-document", "GET", BY_PERMISSION, "policies a"),
    Row("api-document", "DELETE", BY_PERMISSION, "policies a"),
    Row("api-knowledge-search", "POST", (401, 404, 404, 200), "policies", {"query": "a"}),
    Row("openai-models", "GET", SIGNED_IN, logins=KEY),
    Row("openai-model", "GET", SIGNED_IN, "helper", logins=KEY),
    Row("openai-completions", "POST", SIGNED_IN, body=COMPLETION, logins=KEY),
    Row("openai-unknown", "GET", (404, 404, 404, 404), "nothing"),
    Row("mcp", "POST", SIGNED_IN, body=LIST_TOOLS, logins=KEY),
    Row("mcp-without-slash", "POST", SIGNED_IN, body=LIST_TOOLS, logins=KEY),
    Row("approval", "GET", (302, 404, 200, 404), "approval", logins=COOKIE),
    Row("approval", "POST", (302, 404, 302, 404), "approval", lambda: {"decision": "reject"}, COOKIE),
    Row("chat", "GET", PUBLIC, logins=COOKIE),  # since an agent is open to visitors
    Row("chat-embed", "GET", PUBLIC, "helper"),
    Row("chat-stamp", "GET", OWNER_ONLY, "conversation"),
    Row("chat-conversation", "GET", PUBLIC, "conversation", logins=COOKIE),  # an empty shell
    Row("chat-bubble", "GET", PUBLIC, "helper", logins=COOKIE),
    Row("chat-status", "GET", SIGNED_IN),
    Row("chat-changes", "GET", OWNER_ONLY, "run"),
    Row("chat-sent", "GET", SIGNED_IN, "some-key"),
    Row("chat-turns", "GET", OWNER_ONLY, "conversation"),
    Row("chat-export", "GET", OWNER_ONLY, "conversation md"),
]


def routes(patterns):
    """(name, method) for each; a function's methods cannot be listed, so any one row covers it."""
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns)
        elif view := getattr(pattern.callback, "view_class", None):
            methods = set(view.http_method_names) - {"head", "options"}
            yield from ((pattern.name, method.upper()) for method in methods if hasattr(view, method))
        else:
            yield pattern.name, None


def test_the_table_has_every_route():
    served = set(routes(urls.urlpatterns))
    covered = {(row.name, method) for row in TABLE for method in (row.method, None)}
    assert served
    assert served - covered == set()


@pytest.fixture(autouse=True)
def _open_to_visitors(helper, settings, monkeypatch):
    settings.STEWARD = {**settings.STEWARD, "MAX_VISITOR_UPLOAD_BYTES": 1000}
    monkeypatch.setattr(registry.code_tools()["unlock_door"], "visitors", True)
    Agent.objects.update(audience="visitors", allowed_tools=[*helper.allowed_tools, "hand_over"])


def things_of(api, model, owner):
    KnowledgeBase.objects.create(name="policies", audience="staff")
    SignIn.objects.create(pk=1, name="crm", flow="authorization_code")
    channel = Channel.objects.create(name="bot", kind="telegram", agent="helper")
    channel.senders.create(key="1", address="1", name=PRIVATE, user=owner)
    upload = api.call("POST", "uploads/", form={"file": SimpleUploadedFile("a.txt", PRIVATE.encode())}).json()
    model.script(call("unlock_door", door=PRIVATE, pin="1"))
    run = api.ask(PRIVATE, attachments=[upload["id"]])
    approval, conversation = run["approvals"][0]["id"], run["conversation"]
    unsent = api.call("POST", "uploads/", form={"file": SimpleUploadedFile("b.txt", b"b")}).json()
    files = {"upload": upload["id"], "unsent": unsent["id"]}
    handed = api.start(PRIVATE)["conversation"]
    files["handover"] = str(taking.hand_over(handed, "customer", PRIVATE).pk)
    files["memory"] = str(Memory.objects.create(user=owner, text=PRIVATE).pk)
    return {"run": run["id"], "approval": approval, "conversation": conversation, **files}


def attempt(client, row, things):
    path = reverse(f"steward:{row.name}", args=[things.get(word, word) for word in row.argument.split()])
    with transaction.atomic():
        body = {"form": row.body()} if callable(row.body) else {"body": row.body}
        reply = client.call(row.method, path, **body)
        transaction.set_rollback(True)
    return reply


@pytest.mark.parametrize("login", ["key", "cookie"])
def test_each_route_lets_in_only_those_it_should(login, api, model, outsider, owner, staff):
    things = things_of(api, model, owner)
    users = [outsider, owner, staff]
    clients = [Api(), *(with_key(user, "all") if login == "key" else logged_in(user) for user in users)]
    wrong = {}
    for row in [row for row in TABLE if login in row.logins]:
        replies = [attempt(client, row, things) for client in clients]
        if (statuses := tuple(reply.status_code for reply in replies)) != row.statuses:
            wrong[row.method, row.name] = statuses
        for reply in (replies[0], replies[1], replies[3]):
            text = "" if reply.streaming else reply.content.decode()
            if any(secret in text for secret in [PRIVATE, *things.values()]):
                wrong[row.method, row.name] = "shows the owner's data"
    assert wrong == {}


def test_a_visitor_reaches_only_their_own_and_only_by_routes_for_visitors(model, owner):
    first, second = visit(), visit()
    first.handler.enforce_csrf_checks = second.handler.enforce_csrf_checks = False  # as for the cookies above
    things, wrong = things_of(first, model, owner), {}
    for row in TABLE:
        own, others = attempt(first, row, things), attempt(second, row, things)
        if (own.status_code, others.status_code) != FOR_VISITORS.get(
            row.name, (row.statuses[2], row.statuses[1])
        ):
            wrong[row.method, row.name] = own.status_code, others.status_code
        if not others.streaming and any(secret in others.text for secret in [PRIVATE, *things.values()]):
            wrong[row.method, row.name] = "shows the first visitor's data"
    assert wrong == {}


def test_without_an_agent_for_visitors_the_chat_asks_for_a_login(client):
    Agent.objects.update(audience="users")
    assert {client.get(path).status_code for path in ("/", f"/c/{uuid.uuid4()}/")} == {302}
