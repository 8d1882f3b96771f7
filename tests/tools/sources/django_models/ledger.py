"""Sources over the host's ledger, for these tests."""

from django.contrib.auth.models import Permission

from tools import ToolContext, ToolError
from tools.models.model_sources import ModelSource
from tools.testing import call_tool

ALL = ["search", "get", "aggregate", "create", "update", "delete"]
ENTRIES = {
    "name": "entries",
    "model": "host.Entry",
    "scope": "owner",
    "owner_path": "account__holder",
    "operations": ALL,
    "readable_fields": [
        "account__name",
        "payee__name",
        "payee__balance",
        "payee__holder__email",
        "topic__name",
    ],
    "writable_fields": ["account", "payee", "topic", "title", "kind", "amount", "booked_at", "locked"],
    "related_rows": ["host.Account:holder", "host.Topic"],
}
ACCOUNTS = {
    "name": "accounts",
    "model": "host.Account",
    "scope": "owner",
    "owner_path": "holder",
    "operations": ALL,
    "readable_fields": ["iban", "holder__email"],
    "writable_fields": ["name", "balance"],
}
BY_ADMIN = {"scope": "admin", "owner_path": "", "related_rows": ["host.Topic"]}


class Tools:
    """Calls a source's operations by verb. A refusal comes back as its text."""

    def __init__(self, settings, **changes):
        self.source = ModelSource(**settings | changes)
        self.by_verb = {tool.verb: tool for tool in self.source.tools()}

    def __getitem__(self, verb):
        return self.by_verb[verb]

    def call(self, verb, user, **args):
        payload = call_tool(self[verb], args, user=user)
        return payload["result"] if payload["status"] == "success" else payload["message"]

    def preview(self, verb, user, **args):
        try:
            return self[verb].preview(args, ToolContext(user))
        except ToolError as error:
            return str(error)


def allow(user, *codenames):
    user.user_permissions.add(*Permission.objects.filter(codename__in=codenames))
    return type(user).objects.get(pk=user.pk)
