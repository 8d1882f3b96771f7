import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tools import secrets
from tools.models.http_sources import HttpSource
from tools.models.mcp_servers import McpServer

COMMON = {"name": "crm", "active": "on", "audience": "staff", "timeout_seconds": 20}
HTTP = {
    **COMMON,
    "description": "Finds a contact.",
    "method": "GET",
    "url": "https://api.test/contacts/{id}",
    "headers": "Authorization: Bearer {secret}",
    "idempotency_header": "Idempotency-Key",
    "parameters-TOTAL_FORMS": 1,
    "parameters-INITIAL_FORMS": 0,
    "parameters-0-name": "id",
    "parameters-0-place": "path",
    "parameters-0-filled_by": "model",
    "parameters-0-type": "string",
    "parameters-0-required": "on",
}


def page(model, view, *args):
    return reverse(f"admin:steward_tools_{model._meta.model_name}_{view}", args=args)


def add(a: int, b: int) -> int:
    """Adds <script>two</script> numbers."""
    return a + b


@pytest.fixture
def edit(boss):
    boss.post(page(HttpSource, "add"), {**HTTP, "new_secret": " hush-hush "})
    source = HttpSource.objects.get()
    existing = {"parameters-INITIAL_FORMS": 1, "parameters-0-id": source.parameters.get().pk}
    url = page(HttpSource, "change", source.pk)
    return lambda **changes: boss.post(url, {**HTTP, **existing, **changes}, follow=True).text


def stored_secret():
    return secrets.decrypt(HttpSource.objects.get().secret)


def test_a_secret_is_stored_encrypted_and_never_shown(boss, edit):
    source = HttpSource.objects.get()
    assert stored_secret() == "hush-hush"
    for text in (boss.get(page(HttpSource, "change", source.pk)).text, edit(name="", new_secret="hush-hush")):
        assert "hush-hush" not in text
        assert source.secret not in text


def test_a_secret_lasts_until_it_is_replaced_removed_or_the_address_changes(edit):
    edit(description="Other words.")
    assert stored_secret() == "hush-hush"
    edit(url="https://new.test/{id}", new_secret="fresh")
    assert stored_secret() == "fresh"
    assert "until you enter its secret" in edit(url="https://third.test/{id}")
    assert stored_secret() == ""
    edit(new_secret="again")
    edit(remove_secrets="on")
    assert stored_secret() == ""


def test_the_address_and_the_parameters_must_agree(edit):
    assert "Add a parameter in the path for: id" in edit(**{"parameters-0-DELETE": "on"})
    assert "Write {id} in the path" in edit(url="https://api.test/contacts")
    assert "must be a full" in edit(url="nonsense")
    assert "Enter a valid JSON" in edit(method="POST", body="{")
    assert HttpSource.objects.get().url == HTTP["url"]


@pytest.mark.parametrize("model", [HttpSource, McpServer])
def test_staff_with_every_permission_can_only_look(client, staff, model):
    source = model.objects.create(name="crm", url="https://api.test/", secret=secrets.encrypt("hush"))
    if model is McpServer:
        source.tools.create(name="add", definition={"inputSchema": {}})
    staff.user_permissions.set(Permission.objects.all())
    client.force_login(staff)
    shown = client.get(page(model, "change", source.pk))
    assert shown.status_code == 200
    assert source.secret not in shown.text
    for url in (page(model, "add"), page(model, "change", source.pk), page(model, "delete", source.pk)):
        assert client.post(url, HTTP).status_code == 403


@pytest.mark.parametrize("model", [HttpSource, McpServer])
def test_lists_take_a_constant_number_of_queries(boss, model):
    counts = []
    for names in ("a", "bcd"):
        model.objects.bulk_create(model(name=name, url="https://api.test/") for name in names)
        with CaptureQueriesContext(connection) as queries:
            assert boss.get(page(model, "changelist")).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_saving_lists_tools_and_only_a_definition_that_was_seen_can_be_enabled(
    transactional_db, boss, mcp_host
):
    mcp_host.offer(add)
    fields = {**COMMON, "url": mcp_host.url}
    assert "Listed the tools" in boss.post(page(McpServer, "add"), fields, follow=True).text
    server = McpServer.objects.get()
    url = page(McpServer, "change", server.pk)
    assert "Adds &lt;script&gt;two" in boss.get(url).text

    def enable(row):
        choices = {
            "id": row.pk,
            "seen": row.fingerprint,
            "enabled": "on",
            "effect": "read",
            "approval": "none",
        }
        rows = {f"tools-0-{key}": value for key, value in choices.items()}
        return boss.post(url, {**fields, **rows, "tools-TOTAL_FORMS": 1, "tools-INITIAL_FORMS": 1}).text

    first = server.tools.get()
    enable(first)
    assert [tool.effect for tool in McpServer.load_tools()] == ["read"]

    mcp_host.offer(add, description="Something else.")
    action = {"action": "refresh", "_selected_action": server.pk}
    assert "off until reviewed: add" in boss.post(page(McpServer, "changelist"), action, follow=True).text
    assert "Review it again" in boss.get(url).text
    assert "changed while the page was open" in enable(first)
    assert list(McpServer.load_tools()) == []
    enable(server.tools.get())
    assert [tool.description for tool in McpServer.load_tools()] == ["Something else."]
    assert "Review it again" not in boss.get(url).text


def test_a_dead_server_is_saved_with_its_error(transactional_db, boss, allow_loopback, closed_port):
    fields = {**COMMON, "url": f"http://127.0.0.1:{closed_port}/mcp"}
    assert "Could not list the tools" in boss.post(page(McpServer, "add"), fields, follow=True).text
    assert "Could not connect" in McpServer.objects.get().last_error


def test_a_parameter_takes_a_schema_or_a_secret(edit):
    assert "Enter a valid JSON" in edit(**{"parameters-0-schema": "{"})
    edit(**{"parameters-0-schema": '{"enum": [1.50, "B"]}'})
    assert HttpSource.objects.get().parameters.get().schema == {"enum": [1.5, "B"]}
    assert "until you enter its secret" in edit(**{"parameters-0-filled_by": "second_secret"})
