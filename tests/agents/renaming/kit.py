from agents.models import Preset, Provider
from agents.principals import SITE
from agents.services.access import Actor
from tools.models import McpServer, ToolPolicy

ROOT = Actor(SITE)


def rename(row, name):
    setattr(row, "key" if hasattr(row, "key") else "name", name)
    row.save()


def rules():
    return {rule.tool: (rule.enabled, rule.approval) for rule in ToolPolicy.objects.all()}


def make_preset(key, provider="demo"):
    provider, _ = Provider.objects.get_or_create(name=provider, kind="demo")
    return Preset.objects.create(key=key, provider=provider, model=key)


def make_server(name, *tools):
    server = McpServer.objects.create(name=name, url="https://crm.test/mcp", audience="users")
    for tool in tools:
        definition = {"name": tool, "description": "Finds.", "inputSchema": {"type": "object"}}
        server.tools.create(name=tool, definition=definition, enabled=True)
    return server
