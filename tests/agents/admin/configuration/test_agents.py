import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from agents import AbstractAgent
from agents.definitions import registry
from agents.models import Agent, MasterPrompt, Preset, Tone
from agents.models.version import MASTER_PROMPT, Draft, Version, agent_values
from agents.services.access import Actor
from agents.services.configuration import versions
from agents.services.configuration.saving import save_agent, save_master_prompt
from agents.services.site.setup import prepare_site
from tests.agents.admin.configuration.agent_pages import filled, submit, url
from tests.support.editor_fixtures import permit
from tools.models import ToolGroup

pytestmark = pytest.mark.django_db
SITE = Actor(None)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def client(client, agent_editor):
    client.force_login(agent_editor)
    return client


@pytest.fixture
def root(superuser):
    client = Client()
    client.force_login(superuser)
    return client


@pytest.fixture
def agent():
    return Agent.objects.create(name="helper", system_prompt="Be brief and kind.")


@pytest.fixture
def change(agent):
    return url("agent_change", agent.pk)


@pytest.fixture
def coded():
    class Zoologist(AbstractAgent):
        name, description, system_prompt, audience = "zoologist", "Knows okapis.", "You love okapis.", "users"

        def execute(self, input, context):
            return self.ask(input.message)

    yield registry.register(Zoologist)
    registry.unregister("zoologist")


def listed(client, **query):
    rows = client.get(url("agent_changelist"), query).context["cl"].result_list
    return [(row.name, bool(row.pk)) for row in rows if row.name in ("helper", "zoologist")]


def test_an_agent_is_added_with_defaults_and_a_first_version(client, agent_editor):
    edits = {"name": "help_desk", "allowed_tools": ["calculate"], "starters": "One?\n\n Two? "}
    submit(client, url("agent_add"), **edits, output_schema='{"type": "object"}')
    expected = {"label": "Help Desk", "starters": ["One?", "Two?"], "output_schema": {"type": "object"}}
    assert agent_values(Agent.objects.get()) == agent_values(Agent()) | edits | expected
    assert Version.objects.get().author == agent_editor


@pytest.mark.parametrize(
    ("field", "value"),
    [("name", "zoologist"), ("output_schema", "{"), ("output_schema", "3"), ("delegates", ["nobody"])],
)
def test_a_refusal_stands_at_its_field_and_loses_nothing(client, coded, field, value):
    page = submit(client, url("agent_add"), **{"name": "fine", "system_prompt": "Long work.", field: value})
    assert list(page.context["adminform"].form.errors) == [field]
    assert "Long work." in page.text
    assert not Agent.objects.exists()


def test_saving_an_untouched_form_changes_nothing(client):
    agent = Agent.objects.create(
        name="helper",
        system_prompt="One.\nTwo.\n",
        allowed_tools=["gone", "current_time", "calculate"],
        starters=["Two\nlines"],
        output_schema={"type": "number", "minimum": 0.1},
    )
    assert "no longer exists" in client.get(url("agent_change", agent.pk)).text
    assert "changed successfully" in submit(client, url("agent_change", agent.pk)).text
    assert Version.objects.count() == 1


def test_a_tool_that_the_editor_lacks_is_refused_and_makes_the_agent_read_only(client, change, payroll_tool):
    assert "may not use: pay_salary" in submit(client, change, allowed_tools=["pay_salary"]).text
    Agent.objects.update(allowed_tools=["pay_salary"])
    page = client.get(change)
    assert "not change it" in page.text
    assert "Playground" not in page.text
    assert submit(client, change, allowed_tools=[]).status_code == 403
    assert client.post(url("agent_delete", Agent.objects.get().pk), {"post": "yes"}).status_code == 403


def test_staff_without_permissions_reach_nothing(client, agent, coded, teammate):
    save_master_prompt(SITE, "Secret.")
    teammate.is_staff = True
    teammate.save()
    client.force_login(teammate)
    pages = [
        url("agent_changelist"),
        url("agent_add"),
        url("agent_change", agent.pk),
        url("agent_code", "zoologist"),
        url("agent_versions", "helper"),
        url("agent_version", "helper", 1),
        url("masterprompt_changelist"),
        url("masterprompt_version", MASTER_PROMPT, 1),
    ]
    assert {client.get(page).status_code for page in pages} == {403}
    permit(teammate, "view_agent")
    assert client.get(url("agent_version", "helper", 1)).status_code == 200
    assert client.get(url("agent_version", MASTER_PROMPT, 1)).status_code == 404
    save_agent(SITE, {"label": "Second"}, agent=agent)
    assert "change_agent" in client.post(url("agent_restore", "helper", 1), follow=True).text


def test_code_agents_share_the_list_with_its_search_and_filters(client, agent, coded):
    assert listed(client) == [("helper", True), ("zoologist", False)]
    assert listed(client, q="OKAPIS") == listed(client, defined="code") == [("zoologist", False)]
    assert listed(client, **{"for": "staff"}) == [("helper", True)]
    assert listed(client, state="inactive") == []
    assert "You love okapis." in client.get(url("agent_code", "zoologist")).text

    hidden = Agent.objects.create(name="zoologist")
    assert "hidden by a code agent" in client.get(url("agent_changelist")).text
    assert "answers instead of this one" in client.get(url("agent_change", hidden.pk)).text


@pytest.mark.parametrize("page", [("agent_changelist",), ("agent_versions", "helper"), ("tone_changelist",)])
def test_lists_take_a_constant_number_of_queries(client, agent, agent_editor, page):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url(*page)).status_code == 200
        return len(captured)

    prepare_site()
    queries()
    before = queries()
    for number in range(5):
        tone = Tone.objects.create(key=f"t{number}", label="T", prompt="T")
        other = Agent.objects.create(name=f"a{number}", tone=tone, preset=Preset.objects.get())
        versions.save_draft(SITE, other, {"label": "Draft"})
        save_agent(Actor(agent_editor), {"max_turns": number + 1}, agent=agent)
    assert queries() == before


def test_the_demo_is_named_until_a_model_is_connected(client, change):
    prepare_site()
    assert all("not an AI model" in client.get(page).text for page in (url("agent_changelist"), change))
    provider = Preset.objects.get().provider
    type(provider).objects.update(kind="openai")
    assert "not an AI model" not in client.get(change).text


def test_more_than_twenty_tools_at_once_bring_a_warning(client, change):
    names = [Agent.objects.create(name=f"a{number}").name for number in range(20)]
    ToolGroup.objects.create(name="later", tools=["calculate"], on_demand=True)
    ToolGroup.objects.create(name="now", tools=["calculate"])
    assert "offered 21 tools" not in submit(client, change, delegates=names, tool_groups=["later"]).text
    assert "offered 21 tools" in submit(client, change, tool_groups=["now"]).text


def test_the_second_of_two_editors_sees_the_first_ones_change_before_replacing_it(client, agent, change):
    mine = filled(client.get(change), system_prompt="Mine.")
    save_agent(SITE, {"system_prompt": "Be brief and stern."}, agent=agent)
    page = client.post(change, mine)
    assert "<ins> stern</ins>" in page.text
    assert Agent.objects.get().system_prompt == "Be brief and stern."
    client.post(change, filled(page))
    assert Agent.objects.get().system_prompt == "Mine."


def test_versions_show_a_diff_and_restore_by_post(client, change):
    Group.objects.create(name=MARKUP)
    edits = {"system_prompt": f"Be brief and kind. {MARKUP}", "label": MARKUP, "note": MARKUP}
    submit(client, change, **edits, max_turns=3, groups=[MARKUP])
    for page in (url("agent_versions", "helper"), url("agent_version", "helper", 2)):
        assert "<del>10</del><ins>3</ins>" in client.get(page).text
    for page in (change, url("agent_changelist"), url("agent_versions", "helper")):
        assert MARKUP not in client.get(page).text

    restore = url("agent_restore", "helper", 1)
    assert client.get(restore).status_code == 405
    assert "Version 2 was saved" in client.post(restore, {"seen": 1}, follow=True).text
    client.post(restore, {"seen": 2})
    assert Agent.objects.values_list("max_turns", "version").get() == (10, 3)


def test_a_deleted_agent_keeps_its_versions(client, agent):
    client.post(url("agent_delete", agent.pk), {"post": "yes"})
    assert not Agent.objects.exists()
    assert "Restore version 1" in client.get(url("agent_version", "helper", 1)).text


def test_a_draft_is_saved_edited_and_published(client, change):
    page = submit(client, change, system_prompt="First.", _draft="1")
    assert "You are editing the draft" in page.text
    assert Agent.objects.get().version == 1
    client.post(change, filled(page, label="Better", _continue="1"))
    assert Agent.objects.values_list("system_prompt", "label", "version").get() == ("First.", "Better", 2)
    assert not Draft.objects.exists()


@pytest.mark.parametrize(("button", "prompt"), [("publish", "Draft."), ("discard", "Be brief and kind.")])
def test_a_draft_ends_with_one_click(client, agent, button, prompt):
    draft = versions.save_draft(SITE, agent, {"system_prompt": "Draft."})
    client.post(url("agent_draft", agent.pk), {button: "", "stamp": draft.stamp})
    assert (Agent.objects.get().system_prompt, Draft.objects.count()) == (prompt, 0)


def test_someone_elses_draft_is_shown_before_it_is_replaced(client, agent, change):
    versions.save_draft(SITE, agent, {"label": "Theirs"})
    page = submit(client, change, system_prompt="Mine.", _draft="1")
    assert "<ins>Theirs</ins>" in page.text
    assert Draft.objects.get().changes == {"label": "Theirs"}
    client.post(change, filled(page, _draft="1"))
    assert Draft.objects.get().changes == {"system_prompt": "Mine."}


def test_the_master_prompt_is_one_page_with_versions(root):
    page = url("masterprompt_changelist")
    stale = filled(root.get(page), text="Late.")
    submit(root, page, text="Be kind.")
    submit(root, page, text="Be kind.\nKeep secrets.")
    assert "Someone else saved" in root.post(page, stale).text
    assert "Keep secrets" in root.get(url("masterprompt_versions", MASTER_PROMPT)).text
    root.post(url("masterprompt_restore", MASTER_PROMPT, 1))
    assert MasterPrompt.current() == "Be kind."
    assert root.get(url("masterprompt_add")).status_code == 403


def test_a_tone_is_edited_with_the_rights_of_its_agents_and_kept_while_used(client, agent, payroll_tool):
    submit(client, url("tone_add"), key="curt", label="Curt", prompt="Be curt.")
    tone = Tone.objects.get()
    submit(client, url("tone_change", tone.pk), prompt="Be very curt.")
    save_agent(SITE, {"tone": "curt", "allowed_tools": ["pay_salary"]}, agent=agent)
    assert submit(client, url("tone_change", tone.pk), prompt="Pay me.").status_code == 403
    client.post(url("tone_delete", tone.pk), {"post": "yes"})
    assert Tone.objects.get().prompt == "Be very curt."
