"""Cases that keep the tool results of their run."""

from decimal import Decimal
from xml.etree import ElementTree

import pytest
from django.contrib.auth.models import Group

import agents
from agents import Output
from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden
from agents.features.evals.junit import junit_xml
from agents.features.evals.models import EvalCase, EvalRun
from agents.models import Agent, Run, Snapshot
from agents.reports.tools import error_rates
from agents.retention.erasing import remove_payloads
from agents.testing import ScriptedModel, call, finish
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.agents.admin.pages import RUNS, page_of, words
from tests.agents.features.evals.kit import add_case, begin, complete, run_suite, submit, url
from tests.agents.features.evals.test_command import evaluate
from tests.support import model_server
from tests.support.agent_kit import grant, make_agent, results
from tools import ToolError
from tools.models import ToolGroup

LOOK = call("order", number=1)
TOTAL = {"status": "success", "result": {"total": Decimal("54.00"), "to": "Elm Street"}}
TESTING = ("add_evalcase", "change_evalcase", "add_evalrun")


@pytest.fixture
def ran(add_tool):
    """Adds a tool for customers and one for staff, and lists the calls that reached their code."""
    reached = []

    @add_tool(effect="read", permission="steward.view_tone")
    def order(number: int, language: str = "en"):
        reached.append(number)
        if number != 1:
            raise ToolError(f"You have no order {number}.")
        return TOTAL

    @add_tool(effect="read", permission="steward.view_run")
    def audit():
        reached.append("audit")

    order.check_arguments = lambda args: reached.append("check")
    return reached


@pytest.fixture
def customer(owner, ran):
    make_agent("order", "audit")
    return grant(owner, "steward.view_tone")


@pytest.fixture
def tester(client, staff):
    client.force_login(staff)
    return grant(staff, "steward.view_run", *(f"steward.{name}" for name in TESTING))


@pytest.fixture
def save(client, tester, customer, ran):
    """Plays a customer's run, and saves it as a test in the admin."""

    def play_and_save(*turns, agent="helper", run=None, **changes):
        with ScriptedModel(*turns):
            run = run or agents.run(agent, "My order?", user=customer)
        changes = {"contains": "54", "no_tool": False, "calls": [], **changes}
        assert submit(client, url("evalcase_from_run", run.pk), **changes).status_code == 302
        ran.clear()
        return EvalCase.objects.latest("pk")

    return play_and_save


def replay(user, *turns, **plan):
    with ScriptedModel(*turns) as model:
        [result] = run_suite(user, **plan)
    return result, model.requests


def offered(request):
    return [tool["function"]["name"] for tool in request.tools]


def report(client, result):
    return words(client.get(url("evalrun_change", result.suite_id)))


def test_a_case_replays_what_its_run_saw_and_was_offered(save, tester, ran, client):
    save(LOOK, "It was 45.")
    counted = error_rates()
    result, requests = replay(tester, call("order", number=1, language="en"), call("audit"), "It was 54.")
    assert offered(requests[0]) == ["order"]
    assert '{"total": 54.00, "to": "Elm Street"}' in requests[1].messages[-1]["content"]
    assert "does not have permission" in results(requests[2])[1]["message"]
    assert (result.status, ran, error_rates().get("order")) == ("passed", [], counted.get("order"))
    assert "Recorded tool results were replayed" in report(client, result)
    assert "Not offered, because the case does not list them: audit" in report(client, result)
    assert "Replayed" in words(client.get(page_of(result.run)))


def test_a_tool_that_a_fix_adds_is_offered_if_the_customer_could_use_it(save, tester):
    save("No idea.")
    Agent.objects.update(allowed_tools=["audit", "calculate"])
    assert offered(replay(tester, "54")[1][0]) == ["calculate"]


def test_other_arguments_get_an_error_and_cannot_pass_by_accident(save, tester, ran, client):
    case = save(LOOK, "It was 45.", contains="", omits="45")
    result, requests = replay(tester, call("order", number=2), "Sorry.")
    assert "No result is recorded" in results(requests[1])[0]["message"]
    assert (result.status, result.error_code, ran) == ("error", "not_recorded", [])
    assert "order: no result is recorded for these arguments" in report(client, result)

    EvalCase.objects.update(calls=[{"tool": "order", "arguments": {"number": 2}}])
    result, _ = replay(tester, call("order", number=2), "Sorry.")
    assert result.status == "passed"
    assert "order: no result is recorded for these arguments" in report(client, result)

    EvalCase.objects.update(calls=[], tool_results=[{"tool": "order", "result": "Any."}, *case.tool_results])
    _, requests = replay(tester, call("order", number=2), LOOK, "Done.")
    assert results(requests[2])[0]["result"] == "Any."
    assert results(requests[2])[1]["result"]["to"] == "Elm Street"


@pytest.mark.postgres
def test_results_come_in_their_order_and_no_write_runs(save, tester, add_tool, client):
    paid = []

    @add_tool(effect="read")
    def balance():
        return sum(paid)

    @add_tool(effect="write")
    def pay(amount: int):
        paid.append(amount)
        return "receipt 7"

    make_agent("balance", "pay", name="till")
    read, write = call("balance"), call("pay", amount=5)
    save(read, write, read, "Paid.", agent="till")

    def seen(*turns):
        result, requests = replay(tester, *turns, "54", agent="till")
        return result, [each["result"] for each in results(requests[-1])]

    assert seen(read, write, read)[1] == [0, "receipt 7", 5]
    assert seen(write, read)[1] == ["receipt 7", 5]
    result, got = seen(call("pay", amount=6))
    assert (result.status, got, paid) == ("passed", [None], [5])
    assert "pay: no result is recorded for these arguments, so the model was told" in report(client, result)


def test_children_steps_and_groups_are_replayed_without_the_customers_groups(
    save, tester, customer, ran, add_agent
):
    @add_agent()
    def desk(self, input, context):
        name = context.step("who is it", lambda: context.user.username, effect="read")
        return Output(f"{name}: {context.call_agent('clerk', 'Look.').answer}")

    ToolGroup.objects.create(name="orders", description="Orders", tools=["order"], on_demand=True)
    members = Group.objects.create(name="members")
    customer.groups.add(members)
    make_agent(name="clerk", audience="groups", tool_groups=["orders"]).groups.add(members)
    turns = call("load_tools", group="orders"), LOOK, "54"
    save(*turns, agent="desk")
    result, requests = replay(tester, *turns, agent="desk")
    assert (result.status, result.answer, ran) == ("passed", "owner: 54", [])
    assert results(requests[-1])[1]["result"]["to"] == "Elm Street"


def test_results_of_earlier_turns_are_kept_unless_they_were_purged(save, customer):
    with ScriptedModel(LOOK, "Found.", "It was 45."):
        first = agents.run("helper", "Find it.", user=customer)
        run = agents.run("helper", "Total?", user=customer, conversation=first.conversation)
    assert save(run=run).tool_results == [{"tool": "order", "arguments": {"number": 1}, "result": TOTAL}]
    remove_payloads(Run.objects.filter(pk=first.pk))
    assert save(run=run).tool_results == []


@pytest.mark.parametrize("keeps", [True, False])
def test_nothing_is_recorded_from_a_log_that_must_not_hold_it(save, customer, client, keeps):
    Agent.objects.update(keep_payloads=keeps)
    with ScriptedModel(LOOK, "Found."):
        run = agents.run("helper", "Find it.", user=customer)
    if keeps:
        remove_payloads(Run.objects.all())
    page = client.get(url("evalcase_from_run", run.pk))
    assert ("Elm Street" in page.text, "so the case will run live" in page.text) == (False, True)
    assert save(run=run).tool_results is None


def test_sensitive_values_are_not_recorded_and_match_any_value(save, tester, add_tool):
    @add_tool(effect="read", sensitive=["pin"])
    def unlock(door: str, pin: str):
        return {pin: f"{pin} opens {door}"}

    make_agent("unlock", name="porter")
    case = save(call("unlock", door="front", pin="pin-4711"), "Open.", agent="porter")
    assert "pin-4711" not in str(vars(case))
    _, requests = replay(tester, call("unlock", door="front", pin="made-up"), "54", agent="porter")
    assert results(requests[1])[0]["result"] == {"••••••": "•••••• opens front"}


def test_recorded_results_take_the_right_to_read_the_log(save, client, django_user_model):
    case = save(LOOK, "It was 45.")
    other = django_user_model.objects.create_user("other", is_staff=True)
    client.force_login(other := grant(other, *(f"steward.{name}" for name in TESTING)))
    assert "Elm Street" not in client.get(url("evalcase_change", case.pk)).text
    assert client.get(url("evalcase_changelist"), {"tool_results__contains": "Elm"}).status_code == 400
    assert submit(client, url("evalcase_change", case.pk), name="Renamed").status_code == 302
    assert EvalCase.objects.get(name="Renamed").tool_results == case.tool_results
    result, _ = replay(other)
    assert (result.status, result.run, "steward.view_run" in result.error_message) == ("error", None, True)
    other.user_permissions.clear()
    grant(other, "steward.view_evalcase", "steward.view_run")
    assert "Elm Street" in client.get(url("evalcase_change", case.pk)).text


def test_results_are_edited_and_dropped_in_the_form(save, client, tester, ran):
    case = save(LOOK, "It was 45.")
    address = url("evalcase_change", case.pk)
    response = submit(client, address, tool_results=[("order", "{oops", "Typed <this>")])
    assert response.context["adminform"].form.errors.keys() == {"tool_results"}
    assert "Typed &lt;this&gt;" in response.text
    submit(client, address, tool_results=[("order", "", "Lost in the post")])
    assert results(replay(tester, LOOK, "54")[1][1]) == [{"status": "success", "result": "Lost in the post"}]

    submit(client, address, replays=False)
    assert list(EvalCase.objects.values_list("tool_results", "offered_tools")) == [(None, [])]
    assert offered(replay(tester, call("audit"), "54")[1][0]) == ran == ["audit"]
    response = submit(client, address, tool_results=[("order", "", "Typed")])
    assert response.context["adminform"].form.errors.keys() == {"replays"}
    assert save(LOOK, "It was 45.", replays=False).tool_results is None


@pytest.mark.postgres
def test_no_copy_outlives_the_purge_of_a_test_run(save, tester):
    save(LOOK, "It was 45.")
    with ScriptedModel(LOOK, "54", LOOK, "54"):
        suite = begin(tester, repeat=2)
        EvalCase.objects.all().delete()
        assert [result.status for result in complete(suite)] == ["passed"] * 2
    remove_payloads(Run.objects.all())
    for rows in (EvalRun.objects, suite.results, Run.objects, Snapshot.objects):
        assert "Elm Street" not in str(list(rows.values()))


def test_older_workers_can_neither_start_nor_take_a_replay(save, tester):
    save(LOOK, "It was 45.")
    add_case("plain", no_tool=True)
    with ScriptedModel("54", "Hi"):
        replayed, plain = run_suite(tester)
    first_release = AgentSpec("a").as_data().keys()
    assert replayed.run.spec.keys() > first_release
    assert replayed.suite.spec.keys() > first_release
    assert plain.run.spec.keys() == first_release


def test_running_a_replay_again_replays_too(save, tester, client, ran):
    save(LOOK, "It was 45.")
    result, _ = replay(tester, LOOK, "54")
    assert "It replays the same recorded tool results" in words(client.get(page_of(result.run)))
    with ScriptedModel(LOOK, "54") as model:
        client.post(f"{RUNS}{result.run_id}/again/")
        finish(Run.objects.get(via="admin"))
    assert (results(model.requests[1])[0]["status"], ran) == ("success", [])
    remove_payloads(Run.objects.all())
    assert "cannot be run again" in words(client.post(f"{RUNS}{result.run_id}/again/", follow=True))


def test_only_a_superuser_runs_live_as_someone(save, tester, superuser, customer, client, ran):
    save(LOOK, "It was 45.")
    address = f"{url('evalrun_add')}?agent=helper"
    form = {"version": "published", "repeat": 1, "parallel": 1}
    assert "live_as" not in client.get(address).text
    with pytest.raises(Forbidden):
        begin(tester, live=True)
    client.force_login(superuser)
    assert "There is no active user" in client.post(address, form | {"live_as": "nobody"}).text
    with ScriptedModel(LOOK, "54"):
        client.post(address, form | {"live_as": "owner"})
        [result] = complete(EvalRun.objects.get())
    assert (result.status, result.run.user, ran) == ("passed", customer, ["check", 1])
    assert "Tools ran live, with the rights of owner" in report(client, result)


@pytest.mark.django_db(transaction=True)
def test_the_terminal_and_junit_show_errors_of_tools(server, customer, superuser, ran, tmp_path):
    error = {"status": "error", "message": "Recorded <trouble>."}
    add_case(contains=["Sorry"], tool_results=[{"tool": "order", "result": error}])
    server.script(*[model_server.call("order", number=2), "Sorry."] * 2)
    status, text = evaluate("--junit", tmp_path / "r.xml")
    assert (status, ran) == (0, [])
    assert "case: order returned an error: Recorded <trouble>." in text
    assert "Recorded <trouble>." in ElementTree.parse(tmp_path / "r.xml").findtext(".//system-err")
    assert "order returned an error: You have no order 2." in evaluate("--user", "owner")[1]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_tools_error_is_reported_without_what_must_not_be_kept(boss, superuser, add_tool, keeps):
    @add_tool(effect="read", sensitive=["pin"])
    def unlock(pin: str):
        raise ToolError(f"Wrong: {pin}")

    make_agent("unlock", keep_payloads=keeps)
    add_case(contains=["Sorry"])
    result, _ = replay(superuser, call("unlock", pin="pin-4711"), "Sorry.")
    for shown in (report(boss, result), junit_xml([result.suite]).decode()):
        assert "unlock returned an error" in shown
        assert ("Wrong: ••••••" in shown, "pin-4711" in shown) == (keeps, False)


def test_a_number_with_trailing_zeros_still_reaches_a_model(server, owner):
    preset = "{key: main, provider: local, model: m, active: true, parameters: {temperature: 0.70}}"
    import_configuration(f"presets: [{preset}]".encode())
    make_agent()
    server.script("Hi.")
    assert (agents.run("helper", "Hi", user=owner).answer, server.requests[0]["temperature"]) == ("Hi.", 0.7)


@pytest.mark.postgres
def test_the_configuration_file_carries_them_exactly(save):
    case = save(LOOK, "It was 45.")
    add_case("no calls", no_tool=True, tool_results=[])
    text = export_configuration()
    EvalCase.objects.all().delete()
    import_configuration(text.encode())
    assert export_configuration() == text
    assert str(EvalCase.objects.get(name=case.name).tool_results) == str(case.tool_results)
    assert EvalCase.objects.get(name="no calls").tool_results == []
    for bad in ("tool_results: {}", "tool_results: [{tool: order}]", "offered_tools: [order]"):
        with pytest.raises(BadFile, match=bad.split(":")[0]):
            import_configuration(
                b"tests: [{agent: helper, name: n, message: m, no_tool: true, %s}]" % bad.encode()
            )
