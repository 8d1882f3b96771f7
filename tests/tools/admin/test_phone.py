import pytest

from tests.support.browser import log_in
from tools.models import McpServer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


def test_an_mcp_servers_tools_can_be_read_and_reviewed_on_a_phone(page, live_server, superuser):
    server = McpServer.objects.create(name="desk", url="http://127.0.0.1:1/", audience="staff", active=False)
    for name in ("find_tickets_of_a_customer", "close_ticket"):
        definition = {"description": "Looks at the tickets in the help desk. " * 4, "inputSchema": {}}
        server.tools.create(name=name, definition=definition)
    page.set_viewport_size({"width": 375, "height": 700})
    log_in(page, live_server.url, "superuser", then=f"/admin/steward_tools/mcpserver/{server.pk}/change/")
    page.get_by_text("Full definition").first.click()
    assert page.locator(".steward-mcp-description").first.bounding_box()["width"] > 280
    for control in page.locator("#content :is(input, select, textarea):visible").all():
        box = control.bounding_box()
        assert 0 <= box["x"] <= 375 - box["width"], control.get_attribute("name")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for label in ("Enabled", "Effect"):
        assert page.locator("#tools-1").get_by_text(label).first.is_visible()
