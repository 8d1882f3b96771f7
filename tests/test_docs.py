"""The manual's examples run, its links lead somewhere, and it names every setting, command and code."""

import inspect
import json
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import django
import pytest
from django.contrib import admin
from standardwebhooks import Webhook

from agents import AbstractAgent, signals
from agents.definitions import registry as agent_registry
from agents.providers.errors import FAULTS
from agents.services.access import Actor
from agents.services.access.keys import create_key
from agents.services.site.setup import prepare_site
from agents.transfer.importing import import_configuration
from examples.shop import models as shop
from tools import Tool
from tools import registry as tool_registry
from tools.checks import check_tools
from tools.testing import call_tool

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/**/*.md")]
RUN_ELSEWHERE = {
    "architecture.md": "tests/agents/features/test_seams.py",
    "recipes.md": "tests/agents/api/test_recipes.py",
    "existing-project.md": "tests/installation",
    "tutorial.md": "tests/test_tutorial.py",
}


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def use_the_tools(names, outbox):
    order = shop.Order.objects.create(number="A-2", customer=names["user"], total=5)
    assert call_tool("order_status", {"number": order.number}, user=names["user"])["result"]["total"] == 5
    assert call_tool("count_size", {"size": "M"}, user=names["user"])["result"] == 0
    for amount, approver in [(100, "user"), (101, "staff")]:
        assert names["refund"].approval_for({"number": order.number, "amount": amount}) == approver


def use_the_receiver(names, outbox):
    names["tell_managers"](SimpleNamespace(approver="staff", label="Refund"))
    assert outbox[0].body.startswith("Refund")


# What calls the functions that a page only defines.
USES = {"tools.md": use_the_tools, "webhooks.md": use_the_receiver}


def signed_delivery():
    secret, body, now = "whsec_c2VjcmV0", "{}", datetime.now(UTC)
    headers = {"webhook-id": "1", "webhook-timestamp": str(int(now.timestamp()))}
    headers["webhook-signature"] = Webhook(secret).sign("1", now, body)
    return {"secret": secret, "request": SimpleNamespace(body=body, headers=headers)}


@pytest.fixture
def given(monkeypatch, superuser, owner, outsider, web_server, allow_loopback):
    """What the examples take for granted. Whatever they register is undone afterwards."""
    monkeypatch.setitem(sys.modules, "shop.models", shop)
    monkeypatch.setattr(agent_registry, "_agents", {})
    monkeypatch.setattr(tool_registry, "_tools", tool_registry.code_tools())
    monkeypatch.delitem(admin.site._registry, shop.Ticket)
    monkeypatch.setattr(signals.approval_requested, "receivers", [])
    prepare_site()
    return {
        **signed_delivery(),
        **dict.fromkeys(["user", "admin_user"], superuser),
        "stranger": outsider,
        "order": shop.Order.objects.create(number="A-1", customer=owner, total=5),
        "KEY": create_key(Actor(superuser), superuser)[1],
        **{"url": web_server.url, "headers": {}, "body": b""},
    }


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in RUN_ELSEWHERE],
    ids=lambda p: p.name,
)
def test_the_python_examples_run(page, given, request, settings, mailoutbox):
    settings.MANAGERS = ["boss@example.com" if django.VERSION >= (6,) else ("Boss", "boss@example.com")]
    names = {"__name__": "example", **given}
    for code in examples(page):
        if "127.0.0.1:8000" in code:
            code = code.replace("http://127.0.0.1:8000", request.getfixturevalue("live_server").url)
        before = set(names)
        exec(compile(code, page.name, "exec"), names)
        for name, value in [(name, names[name]) for name in names.keys() - before]:
            if isinstance(value, Tool):
                tool_registry.register(value)
            elif getattr(value, "__module__", "") != "example":
                continue
            elif name.startswith("test_"):
                value(*(given[parameter] for parameter in inspect.signature(value).parameters))
            elif isinstance(value, type) and issubclass(value, Tool | AbstractAgent):
                (tool_registry if issubclass(value, Tool) else agent_registry).register(value)
    assert check_tools() == []
    if page.name in USES:
        USES[page.name](names, mailoutbox)


def test_no_example_escapes_by_the_spelling_of_its_fence():
    known = {"", "console", "django", "ini", "json", "mermaid", "nginx", "python", "sh", "yaml"}
    for page in PAGES:
        fences = re.findall(r"^.*(?:```|~~~).*$", page.read_text(), re.MULTILINE)
        assert set(fences) <= {f"```{language}" for language in known}, page.name
    assert {*RUN_ELSEWHERE, *USES} <= {page.name for page in PAGES if examples(page)}


@pytest.mark.django_db
def test_the_yaml_examples_can_be_imported_and_the_json_ones_parsed(admin_user):
    prepare_site()
    import_configuration(b"{version: 1, agents: [{name: support}, {name: shop_assistant}]}")
    for page in PAGES:
        # The tutorial's files build on each other, so its own test imports them in order.
        for text in examples(page, "yaml") if page.name != "tutorial.md" else ():
            import_configuration(text.encode(), dry_run=True)
        for text in examples(page, "json"):
            json.loads(text)


def test_every_setting_command_signal_and_provider_code_is_named():
    manual = "".join(page.read_text() for page in PAGES)
    surface = (ROOT / "tests/public_surface.txt").read_text()
    names = re.findall(r"^(?:setting|signal|ask option|command \S+(?= --)) (\S+)$", surface, re.MULTILINE)
    assert [name for name in [*names, *FAULTS] if not re.search(rf"[`\[ ]{name}\b", manual)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    readme = (ROOT / "README.md").read_text()
    broken += [
        f"unlisted: {page.name}" for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme
    ]
    assert broken == []
