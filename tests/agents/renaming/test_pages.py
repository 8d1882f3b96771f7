"""Pages say what uses a thing and what would lose it, and never choose for the person."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

import agents
from agents.models import Agent, ApiKey, Budget, Draft, Tone, Version
from agents.services.configuration import save_agent, versions
from agents.testing import ScriptedModel, call
from tests.agents.admin.configuration.agent_pages import url
from tests.agents.admin.pages import words
from tests.agents.renaming.kit import ROOT, make_preset, make_server, rules
from tests.support.agent_kit import grant, make_agent
from tests.support.browser import assert_accessible
from tests.tools.sources.django_models.ledger import ACCOUNTS
from tools.models import HttpSource, ModelSource, ToolGroup, ToolPolicy

pytestmark = pytest.mark.django_db

CATALOGUE = "/admin/steward_tools/toolpolicy/"


def page_of(row, view="change"):
    name = f"admin:{row._meta.app_label}_{row._meta.model_name}_{view}"
    return reverse(name, args=[] if view == "changelist" else [row.pk])


@pytest.mark.parametrize(
    ("make", "key", "value", "bulk"),
    [
        (lambda: HttpSource.objects.create(name="x", url="https://x.test/"), "allowed_tools", ["x"], True),
        (lambda: make_server("x", "find"), "allowed_tools", ["x__find"], True),
        (lambda: ModelSource.objects.create(**ACCOUNTS | {"name": "x"}), "allowed_tools", ["get_x"], True),
        (lambda: ToolGroup.objects.create(name="x"), "tool_groups", ["x"], True),
        (lambda: make_preset("x"), "preset", "x", True),
        (lambda: Tone.objects.create(key="x", label="X"), "tone", "x", False),
        (lambda: make_agent(name="x"), "delegates", ["x"], False),
    ],
)
def test_a_page_and_its_delete_pages_name_the_users(boss, make, key, value, bulk):
    row = make()
    assert "No agent or other setting names this." in words(boss.get(page_of(row)))
    save_agent(ROOT, {"name": "live", key: value})
    versions.save_draft(ROOT, make_agent(), {key: value})
    pages = [boss.get(page_of(row)), boss.get(page_of(row, "delete"))]
    if bulk:
        selected = {"action": "delete_selected", "_selected_action": row.pk, "index": 0}
        pages.append(boss.post(page_of(row, "changelist"), selected))
    for page in pages:
        assert "is used by: the agent live; the draft of helper; versions of live." in words(page)


def test_a_tools_users_include_groups_rules_and_waiting_runs(boss, http_tool, owner):
    source = http_tool("pay")
    ToolGroup.objects.create(name="money", tools=["pay"])
    ToolPolicy.objects.create(tool="pay", approval="staff")
    make_agent(tool_groups=["money"])
    make_agent(name="every", all_tools=True)
    with ScriptedModel(call("pay")):
        agents.run("helper", "Pay", user=owner)
    for address in (page_of(source, "delete"), f"{CATALOGUE}pay/"):
        text = words(boss.get(address))
        assert "the tool group money; the agent helper, through money; a rule in the tool catalogue" in text
        assert "(staff approve); the agent every, which has all tools" in text
        assert "1 run that has not ended" in text


def test_a_preset_names_its_budget_and_a_code_agent_its_users(boss, add_agent):
    preset = make_preset("fast")
    Budget.objects.create(scope="preset", preset=preset, tokens=5)
    assert "used by: the budget fast" in words(boss.get(page_of(preset)))
    add_agent(name="coded")(lambda self, input, context: None)
    make_agent(delegates=["coded"])
    assert "used by: the agent helper" in words(boss.get(url("agent_code", "coded")))


def test_a_keys_name_is_shown_only_to_those_who_may_see_keys(client, staff, owner):
    ApiKey.objects.create(user=owner, name="Project Hush", agents=["helper"])
    client.force_login(grant(staff, "steward.view_agent"))
    text = words(client.get(page_of(make_agent())))
    assert "used by: API keys." in text
    assert "Hush" not in text


def test_unticking_an_operation_says_who_loses_it(boss):
    source = ModelSource.objects.create(**ACCOUNTS | {"name": "a"})
    make_agent("get_a", "search_a")
    posted = ACCOUNTS | {"approval": "user", "page_size": 20, "untrusted": "on", "active": "on"}
    edit = {"name": "b", "operations": ["search"], "writable_fields": []}
    text = words(boss.post(page_of(source), posted | edit, follow=True))
    assert "get_b is no longer offered. These do without it: the agent helper." in text
    assert "search_b is no longer" not in text


def test_a_rule_outlives_its_tool_until_a_superuser_removes_it(client, staff, superuser, http_tool):
    source = http_tool("pay")
    ToolPolicy.objects.bulk_create(ToolPolicy(tool=name, enabled=False) for name in ("pay", "calculate"))
    source.delete()
    client.force_login(grant(staff, "steward_tools.change_toolpolicy"))
    assert "Rules without a tool" in words(client.post(CATALOGUE, {"remove_rule": "pay"}, follow=True))
    client.force_login(superuser)
    for name in ("calculate", "pay", "pay"):
        client.post(CATALOGUE, {"remove_rule": name})
    assert set(rules()) == {"calculate"}


def test_a_form_restores_only_versions_that_the_person_may_see_of_that_agent(client, staff, superuser):
    agent, _other = make_agent(), make_agent(name="other", system_prompt="Hush.")
    query = {"restore": Version.objects.get(subject="other").pk}
    client.force_login(grant(staff, "steward.add_agent"))
    assert client.get(url("agent_add"), query).status_code == 403
    client.force_login(superuser)
    assert client.get(page_of(agent), query).status_code == 404
    assert client.get(page_of(agent), {"restore": "x"}).status_code == 404


@pytest.mark.needs_chromium
@pytest.mark.django_db(transaction=True)
class TestInChromium:
    @pytest.fixture
    def visit(self, page, live_server, boss):
        cookie = boss.cookies["sessionid"]
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
        page.route("**/favicon.ico", lambda route: route.fulfill(status=204))
        page.set_default_timeout(60_000)
        expect.set_options(timeout=30_000)
        return lambda address: page.goto(live_server.url + address)

    def test_a_tool_is_renamed_with_its_rule_or_refused(self, page, visit, http_tool):
        source = http_tool("pay")
        make_agent("pay")
        ToolPolicy.objects.bulk_create(ToolPolicy(tool=name, approval="staff") for name in ("pay", "old"))
        visit(page_of(source))
        for name, shown in [
            ("old", "The name old is left over in: a rule"),
            ("send", "changed successfully"),
        ]:
            page.locator("#id_name").fill(name)
            page.get_by_role("button", name="Save and continue editing").click()
            expect(page.get_by_text(shown)).to_be_visible()
        assert (set(rules()), Agent.objects.get().allowed_tools) == ({"old", "send"}, ["send"])
        visit(page_of(source, "delete"))
        expect(page.locator(".steward-used-by")).to_contain_text("They lose it")
        assert_accessible(page, ".steward-used-by")

    def test_a_draft_does_not_go_live_without_its_preset_and_tone(self, page, visit):
        make_preset("main")
        rows, agent = [make_preset("fast"), Tone.objects.create(key="curt", label="Curt")], make_agent()
        versions.save_draft(ROOT, agent, {"preset": "fast", "tone": "curt"})
        for row in rows:
            row.delete()
        visit(f"{page_of(agent)}?version=draft")
        page.get_by_role("button", name="Save and publish").click()
        expect(page.locator("#id_preset_error")).to_have_text("There is no preset 'fast'.")
        expect(page.locator("#id_tone option:checked")).to_have_text("curt (missing)")
        assert (Agent.objects.get().version, Draft.objects.count()) == (1, 1)

    def test_a_permission_that_is_gone_is_not_dropped_by_saving(self, page, visit, http_tool):
        sources = {
            "approver_permission": http_tool("pay", approver_permission="shop.gone"),
            "permission": ModelSource.objects.create(**ACCOUNTS | {"permission": "shop.gone"}),
        }
        for field, source in sources.items():
            visit(page_of(source))
            page.get_by_role("button", name="Save and continue editing").click()
            expect(page.locator(f".field-{field} .errorlist")).to_be_visible()
            source.refresh_from_db()
            assert getattr(source, field) == "shop.gone"

    def test_deleted_agents_are_found_and_restored(self, page, visit):
        tone = Tone.objects.create(key="curt", label="Curt")
        make_agent(name="plain").delete()
        make_agent(tone=tone, system_prompt="Help.").delete()
        tone.delete()
        visit(f"{url('agent_changelist')}?q=plain")
        page.get_by_role("button", name="Restore version 1").click()
        expect(page.get_by_text("Version 1 is restored")).to_be_visible()

        visit(url("agent_changelist"))
        page.get_by_role("link", name="Deleted agents").click()
        assert_accessible(page, ".steward-deleted")
        page.get_by_role("button", name="Restore version 1").click()
        expect(page.locator(".messagelist")).to_contain_text("There is no tone 'curt'.")
        page.locator("#id_tone").select_option("")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("was added successfully")).to_be_visible()
        assert Agent.objects.values_list("system_prompt", "version").get(name="helper") == ("Help.", 2)
