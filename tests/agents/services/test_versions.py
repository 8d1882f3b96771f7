import pytest
from django.contrib.auth.models import Group

import agents
from agents.errors import Conflict, Forbidden, NotFound
from agents.models import Agent, MasterPrompt
from agents.models.version import MASTER_PROMPT, Version, agent_values
from agents.services.access import Actor
from agents.services.configuration import versions
from agents.services.configuration.saving import delete_agent, save_agent, save_master_prompt
from agents.testing import ScriptedModel

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def editor(agent_editor):
    return Actor(agent_editor)


@pytest.fixture
def agent():
    return Agent.objects.create(name="helper", system_prompt="One.", audience="users")


def history(key="system_prompt", subject="helper"):
    return [(v.number, v.values[key], v.author) for v in Version.objects.filter(subject=subject).reverse()]


def test_each_change_is_one_version_with_its_author(editor, agent):
    Group.objects.create(name="Sales")
    agent = save_agent(editor, {"system_prompt": "Two.", "groups": ["Sales"]}, agent=agent)
    agent = save_agent(editor, agent_values(agent), agent=agent)
    assert history() == [(1, "One.", None), (2, "Two.", editor.user)]
    with ScriptedModel("Hello."):
        assert agents.run("helper", "Hi", user=editor.user).version == 2


def test_changes_through_the_orm_are_kept_and_blamed_on_nobody(editor, agent):
    agent.groups.add(Group.objects.create(name="Sales"))
    Agent.objects.update(system_prompt="Bulk.")
    assert save_agent(editor, {"label": "New"}, agent=agent).version == 4
    assert history() == [(1, "One.", None), (2, "One.", None), (3, "Bulk.", None), (4, "Bulk.", editor.user)]


def test_an_edit_from_an_older_version_is_refused(editor, agent):
    save_agent(editor, {"system_prompt": "Hers."}, agent=agent, seen=1)
    with pytest.raises(Conflict):
        save_agent(editor, {"system_prompt": "His."}, agent=agent, seen=1)
    assert Agent.objects.get().system_prompt == "Hers."


def test_restoring_adds_a_version_and_brings_a_deleted_agent_back(editor, agent):
    delete_agent(editor, save_agent(editor, {"system_prompt": "Two."}, agent=agent))
    versions.restore(editor, versions.get_version("helper", 1))
    assert Agent.objects.values_list("system_prompt", "version").get() == ("One.", 3)


def test_restoring_obeys_the_rights(editor, agent, payroll_tool):
    save_agent(Actor(None), {"allowed_tools": ["pay_salary"]}, agent=agent)
    save_agent(Actor(None), {"allowed_tools": []}, agent=agent)
    with pytest.raises(Forbidden):
        versions.restore(editor, versions.get_version("helper", 2))
    with pytest.raises(Forbidden):
        versions.spec_for(editor, agent, 2)


def test_the_master_prompt_has_versions_too(superuser):
    for text in ("One.", "Two.", "Two."):
        save_master_prompt(Actor(superuser), text)
    versions.restore(Actor(None), versions.get_version(MASTER_PROMPT, 1))
    assert MasterPrompt.current() == "One."
    assert history("text", MASTER_PROMPT) == [
        (1, "One.", superuser),
        (2, "Two.", superuser),
        (3, "One.", None),
    ]


def test_a_draft_reaches_tests_but_no_live_run_until_it_is_published(editor, agent):
    versions.save_draft(editor, agent, {"system_prompt": "Draft."}, note="Why")
    save_agent(editor, {"label": "Meanwhile"}, agent=agent)
    specs = [versions.spec_for(editor, agent, which) for which in ("published", "draft", "1")]
    assert [(s.system_prompt, s.version) for s in specs] == [("One.", 2), ("Draft.", None), ("One.", 1)]
    with ScriptedModel("Hello.") as model:
        agents.run("helper", "Hi", user=editor.user)
    assert model.requests[0].messages[0]["content"] == "One."

    agent = versions.publish_draft(editor, agent)
    assert (agent.system_prompt, agent.label) == ("Draft.", "Meanwhile")
    assert versions.get_version("helper", 3).note == "Why"
    with pytest.raises(NotFound):
        versions.spec_for(editor, agent, "draft")


def test_a_draft_overwrites_neither_a_newer_draft_nor_a_newer_version(editor, agent):
    first = versions.save_draft(editor, agent, {"system_prompt": "First."}, stamp="")
    with pytest.raises(Conflict):
        versions.save_draft(editor, agent, {"system_prompt": "Other."}, stamp="")
    versions.save_draft(editor, agent, {"system_prompt": "Second."}, stamp=first.stamp)
    for act in (versions.publish_draft, versions.discard_draft):
        with pytest.raises(Conflict):
            act(editor, agent, stamp=first.stamp)
    save_agent(editor, {"system_prompt": "Hotfix."}, agent=agent)
    with pytest.raises(Conflict, match="system_prompt"):
        versions.publish_draft(editor, agent)


def test_only_editors_test_what_is_not_live(editor, agent, owner):
    versions.save_draft(editor, agent, {"system_prompt": "Draft."})
    assert versions.spec_for(Actor(owner), "helper").system_prompt == "One."
    with pytest.raises(Forbidden):
        versions.spec_for(Actor(owner), "helper", "draft")
    save_agent(editor, {"active": False}, agent=agent)
    assert versions.spec_for(editor, "helper").admits(editor.principal)
    with pytest.raises(NotFound):
        versions.spec_for(Actor(owner), "helper")
