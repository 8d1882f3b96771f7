import pytest
import yaml
from django.core.management import call_command

from tests.support.browser import log_in
from tools.models import HttpSource, McpServer, McpTool

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


def test_remote_tools_are_marked_outbound_in_the_admin_and_in_a_file(page, live_server, superuser, tmp_path):
    shared = {"url": "https://api.example.com/", "audience": "staff", "active": False}
    source = HttpSource.objects.create(name="lookup", description="Looks it up.", method="GET", **shared)
    server = McpServer.objects.create(name="crm", **shared)
    definition = {"inputSchema": {"type": "object"}}
    McpTool.objects.create(server=server, name="search", definition=definition, effect="read", enabled=True)
    log_in(page, live_server.url, "superuser", then="/admin/")

    for path in (f"httpsource/{source.pk}", f"mcpserver/{server.pk}"):
        page.goto(f"{live_server.url}/admin/steward_tools/{path}/change/")
        page.locator("input[name$=outbound]:visible").check()
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_text("was changed successfully").wait_for()
    for model in (HttpSource, McpServer):
        model.objects.update(active=True)  # only now, or saving would have asked the server for its tools
    page.goto(f"{live_server.url}/admin/steward_tools/toolpolicy/")
    marked = page.get_by_role("row").filter(has_text="Reads, and its arguments reach outsiders")
    assert marked.get_by_role("link").all_inner_texts() == ["crm__search", "lookup"]

    call_command("steward", "export", str(file := tmp_path / "site.yaml"))
    exported = yaml.safe_load(file.read_text())
    assert exported["http_tools"][0]["outbound"] is exported["mcp_servers"][0]["tools"][0]["outbound"] is True
    for model in (HttpSource, McpTool):
        model.objects.update(outbound=False)
    call_command("steward", "import", str(file))
    assert HttpSource.objects.get().outbound is McpTool.objects.get().outbound is True
