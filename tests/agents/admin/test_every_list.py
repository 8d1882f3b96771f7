"""What holds for every one of Steward's admins, whichever feature it belongs to."""

import re
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.contrib.staticfiles import finders
from django.urls import reverse

import agents
from agents.admin_site import APPS, GROUPS
from agents.feature import features
from agents.features.batches.models import Batch
from agents.features.channels.models import Channel
from agents.features.handover import staff as staff_desk
from agents.features.handover.taking import hand_over
from agents.features.knowledge.models import KnowledgeBase, RowSource, WebSource
from agents.features.mail.models import MailSetting
from agents.features.triggers.models import Trigger
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import Agent, ApiKey, Budget, MasterPrompt, Preset, Provider, Run, Tone
from agents.models.published_tool import PublishedTool
from agents.services.access import Actor
from agents.testing import ScriptedModel, call
from tests.agents.admin.pages import queries_for
from tests.agents.features.evals.kit import add_case, run_suite
from tests.support.agent_kit import add_tool, grant, make_agent
from tests.support.site import ROOT
from tools.models import SignIn, ToolGroup, ToolPolicy
from tools.models.http_sources import HttpSource
from tools.models.mcp_servers import McpServer
from tools.models.model_sources import ModelSource

__all__ = ["add_tool"]

UNLISTED = {RowSource, WebSource}  # their base's page lists them
MODELS = [model for model in admin.site._registry if model._meta.app_label in APPS and model not in UNLISTED]
HOSTILE = "<i>x</i>"


def address(model, page, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


@pytest.fixture
def grow(db, add_tool, django_user_model):
    """Adds rows to every list, with related rows of their own."""

    @add_tool(effect="external", approval="staff")
    def pay(memo: str):
        return "paid"

    def add(name):
        text = f"{name} {HOSTILE}"
        user = django_user_model.objects.create_superuser(name)
        provider = Provider.objects.create(name=text, base_url="http://127.0.0.1:9/v1")
        preset = Preset.objects.create(
            key=name, provider=provider, model=text, fallback=Preset.objects.last()
        )
        tone = Tone.objects.create(key=name, label=text, prompt=text)
        make_agent("pay", name=name, label=text, description=text, preset=preset, tone=tone)
        key = ApiKey.objects.create(user=user, name=text, digest=name)
        for scope, target in {"key": key, "preset": preset, "group": Group.objects.create(name=text)}.items():
            Budget.objects.create(scope=scope, tokens=10**6, **{scope: target})
        add_case(text, agent=name, no_tool=True)
        with ScriptedModel(text, call("pay", memo=text)):
            run_suite(user, agent=name)
            run = agents.run(name, text, user=user)
        Batch.objects.create(user=user, agent=name, instruction=text).rows.create(label=text, run=run)
        staff_desk.claim(Actor(user), hand_over(run.conversation_id, "agent", text))
        hook = Webhook.objects.create(name=text, url="http://127.0.0.1:9/", active=False)
        WebhookDelivery.objects.create(webhook=hook, user=user, event="run.failed", result=text)
        base = KnowledgeBase.objects.create(name=name, description=HOSTILE)
        base.documents.create(key=HOSTILE, title=HOSTILE, kind="text", due_at=None)
        make_agent(name=f"{name}_flow", description=text, steps=[{"key": "say", "say": text}])
        trigger = Trigger.objects.create(name=name, event="request", agent=name, message=text, run_as=user)
        trigger.firings.create(outcome="failed", label=text, note=text, run=run)
        channel = Channel.objects.create(name=name, kind="telegram", agent=name, active=False)
        sender = channel.senders.create(key=name, address=name, name=text, user=user)
        about = {"conversation": run.conversation, "run": run, "about": "answer", "text": text}
        channel.messages.create(sender=sender, status="failed", fate="failed", result=text, **about)
        PublishedTool.objects.create(tool=name)
        ToolPolicy.objects.create(tool=name)
        ToolGroup.objects.create(name=name, description=text, tools=["pay"])
        ModelSource.objects.create(name=name, model="host.missing", description=text)
        SignIn.objects.create(name=name, flow="authorization_code")
        for source in (HttpSource, McpServer):
            source.objects.bulk_create([source(name=name, url="http://127.0.0.1:9/")])

    return add


def test_every_admin_has_its_place_in_the_grouped_index():
    placed = {name for _title, members in GROUPS.values() for name in members}
    placed |= {name for each in features() for key in GROUPS for name in each.index.get(key, ())}
    assert placed == {"Dashboard", *(model.__name__ for model in MODELS)}


@pytest.mark.slow
def test_no_list_takes_more_queries_for_more_rows(client, superuser, grow):
    def counts():
        return {model: len(queries_for(client, address(model, "changelist"))) for model in MODELS}

    client.force_login(superuser)
    grow("first")
    rows, before = {model: model.objects.count() for model in MODELS}, counts()
    grow("second")
    grow("third")
    assert [model for model in MODELS if model.objects.count() == rows[model]] == [MasterPrompt, MailSetting]
    assert counts() == before


def test_staff_without_a_permission_get_only_their_own_inbox(client, staff, grow):
    grow("first")
    client.force_login(staff)
    replies = {model.__name__: client.get(address(model, "changelist")) for model in MODELS}
    assert [name for name, reply in replies.items() if reply.status_code != 403] == ["Approval"]
    assert "first" not in replies["Approval"].text


def test_a_viewer_finds_text_as_text_and_no_missing_file_or_closed_door(client, staff, grow):
    grow("first")
    staff.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    client.force_login(staff)
    seen, pending = set(), {"/admin/"}
    while pending:
        seen.add(url := pending.pop())
        page = client.get(url, follow=True)
        assert page.status_code == 200, url
        assert HOSTILE not in page.text or page["Content-Type"].startswith("text/csv"), url
        assert [path for path in re.findall(r'"/static/([^"]+)"', page.text) if not finders.find(path)] == []
        links = re.findall(r'<a [^>]*href="(/admin/steward[^"?#]*)', page.text)
        pending |= set(map(unescape, links)) - seen
    assert address(Agent, "version", "first", 1) in seen


def test_a_reader_of_the_log_is_led_to_the_version_and_can_filter_for_bulk_runs(client, staff, grow):
    grow("first")
    client.force_login(grant(staff, "steward.view_run"))
    page = client.get(address(Run, "change", Run.objects.get(status="waiting").pk))
    assert address(Agent, "version", "first", 1) in page.text
    assert '<option value="bulk">' in client.get(address(Run, "changelist")).text


def test_nothing_that_a_user_left_behind_blocks_deleting_them(client, superuser, grow, django_user_model):
    grow("first")
    client.force_login(superuser)
    users = django_user_model.objects.filter(username="first")
    client.post(address(django_user_model, "delete", users.get().pk), {"post": "yes"})
    assert not users.exists()


def test_a_record_cannot_be_deleted_by_itself(client, superuser, grow):
    grow("first")
    client.force_login(superuser)
    message = Channel.objects.get().messages.get()
    assert client.post(address(type(message), "delete", message.pk), {"post": "yes"}).status_code == 403


def test_no_element_takes_an_id_that_djangos_sidebar_gives_to_a_model():
    taken = {f"{model._meta.app_label}-{model._meta.model_name}" for model in MODELS}
    pages = "".join(file.read_text() for file in (ROOT / "templates/admin").rglob("*.html"))
    assert taken & set(re.findall(r'(?:\bid=|json_script:)"([^"]+)"', pages)) == set()
