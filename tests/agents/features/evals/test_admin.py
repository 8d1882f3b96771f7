import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

import agents
from agents.definitions.spec import AgentSpec
from agents.features.evals.models import EvalCase, EvalRun
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, start_run
from agents.testing import ScriptedModel, call
from tests.agents.features.evals.kit import add_case, begin, complete, url
from tests.support.agent_kit import grant, make_agent


@pytest.fixture
def admin(boss):
    make_agent("calculate")
    return boss


def test_the_form_gives_back_what_it_showed(admin):
    arguments = {
        "a": 1.5,
        "code": "007",
        "id": "12",
        "word": "NaN",
        "text": "a = b\nc",
        "no": "",
        "l": [None],
    }
    history = [{"role": "user", "content": "One\nTwo"}]
    case = add_case(calls=[{"tool": "gone", "arguments": arguments}], history=history, contains=["a", "b"])
    form = admin.get(url("evalcase_change", case.pk)).context["adminform"].form
    data = {field.name: "" if field.value() is None else field.value() for field in form}
    for name in ("calls", "history"):
        data[f"{name}_choice"], data[f"{name}_text"] = zip(*data.pop(name), ("", ""), strict=True)
    assert admin.post(url("evalcase_change", case.pk), data).status_code == 302
    assert EvalCase.objects.get().as_data() == case.as_data()


def test_a_mistake_in_the_form_is_named_and_loses_nothing(admin):
    data = {"agent": "helper", "name": "n", "message": "Hi", "matches": "(a", "schema": '{"type": 1}'}
    response = admin.post(url("evalcase_add"), data | {"calls_choice": "calculate", "calls_text": "a: <1>"})
    assert response.context["adminform"].form.errors.keys() == {"calls", "matches", "schema"}
    assert ">a: &lt;1&gt;</textarea>" in response.text
    assert not EvalCase.objects.exists()


def test_save_as_test_carries_the_conversation_but_no_secret_and_no_file(admin, owner, staff, add_tool):
    @add_tool(effect="read", sensitive=["pin"])
    def unlock(door: str, pin: str):
        return "open"

    make_agent("unlock", name="porter")
    turns = [
        call("unlock", door="front", pin="pin-4711"),
        "Open.",
        call("unlock", door="back", pin="pin-0815"),
    ]
    with ScriptedModel(*turns, "pin-0815 worked."):
        first = agents.run("porter", "Use pin-4711", user=owner, attachments=[ContentFile(b"Hi", "a.txt")])
        run = agents.run("porter", "Now pin-0815", user=owner, conversation=first.conversation)
    response = admin.get(url("evalcase_from_run", run.pk))
    initial = response.context["adminform"].form.initial
    assert [message["content"] for message in initial["history"]] == ["Use ••••••", "Open."]
    assert (initial["agent"], initial["message"]) == ("porter", "Now ••••••")
    assert initial["calls"] == [{"tool": "unlock", "arguments": {"door": "back"}}]
    assert "pin-" not in response.text
    assert "cannot hold attachments" in response.text
    assert admin.get(url("evalcase_from_run", "nonsense")).status_code == 404
    admin.force_login(grant(staff, "steward.add_evalcase"))
    assert admin.get(url("evalcase_from_run", run.pk)).status_code == 403


def test_a_direct_call_of_a_tool_is_no_case_and_keeps_its_arguments_hidden(admin, owner, add_tool):
    @add_tool(effect="read", sensitive=["pin"])
    def unlock(pin: str):
        return "open"

    spec = AgentSpec(name="unlock", label="Unlock", audience="users", direct_tool="unlock")
    queued = start_run(Actor(owner), RunRequest(agent=spec, data={"pin": "pin-4711"}, stateless=True))
    response = admin.get(url("evalcase_from_run", queued.pk))
    assert "pin-4711" not in response.text
    assert response.status_code == 404


def test_other_peoples_results_take_the_right_to_read_the_log(admin, superuser, staff):
    case = add_case(no_tool=True)
    with ScriptedModel("<script>secret</script>"):
        complete(suite := begin(superuser))
        admin.force_login(grant(staff, "steward.add_evalrun", "steward.view_evalcase"))
        own = begin(grant(staff))
    page = url("evalrun_change", suite.pk)
    assert admin.get(page).status_code == 404
    assert admin.get(url("evalrun_change", own.pk), {"against": suite.pk}).status_code == 404
    assert admin.get(url("evalcase_change", case.pk)).status_code == 200
    grant(staff, "steward.view_run")
    assert "&lt;script&gt;secret" in admin.get(page).text
    assert "Cancelled" in admin.post(url("evalrun_cancel", own.pk), follow=True).text


def test_two_runs_from_the_list_are_compared_and_can_be_deleted(admin, superuser):
    add_case(contains=["yes"])
    with ScriptedModel("yes", "no"):
        keys = [complete(begin(superuser))[0].suite_id for _ in range(2)]
    listing, chosen = url("evalrun_changelist"), {"_selected_action": keys}
    assert "worse" in admin.post(listing, chosen | {"action": "compare"}, follow=True).text
    assert "Failed" in admin.get(url("evalcase_changelist")).text
    admin.post(listing, chosen | {"action": "delete_selected", "post": "yes"})
    assert not EvalRun.objects.exists()


def test_pages_take_as_many_queries_for_many_rows_as_for_one(admin, superuser):
    def queries(cases):
        for number in cases:
            add_case(f"case {number}", no_tool=True)
            with ScriptedModel(*["Hi"] * (number + 1) * 2):
                complete(suite := begin(superuser, repeat=2))
        counts = []
        for page in (url("evalcase_changelist"), url("evalrun_changelist"), url("evalrun_change", suite.pk)):
            with CaptureQueriesContext(connection) as captured:
                assert admin.get(page).status_code == 200
            counts.append(len(captured))
        return counts

    assert queries([0]) == queries([1, 2])
