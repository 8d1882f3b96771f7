"""The manual's Python examples run, and its links lead somewhere."""

import inspect
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib import admin
from standardwebhooks import Webhook

from agents import AbstractAgent, signals
from agents.definitions import registry as agent_registry
from agents.services.access import Actor
from agents.services.keys import create_key
from agents.services.setup import prepare_site
from examples.shop import models as shop
from tools import Tool
from tools import registry as tool_registry

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/**/*.md")]
RUN_ELSEWHERE = {
    "recipes.md": "tests/agents/api/test_recipes.py",
    "existing-project.md": "tests/installation",
}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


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
        **{"url": web_server.url, "headers": {}, "body": b"", "DATABASES": {}},
    }


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in RUN_ELSEWHERE],
    ids=lambda p: p.name,
)
def test_the_python_examples_run(page, given, request):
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
