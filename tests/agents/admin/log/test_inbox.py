import pytest

import agents
from agents.engine.worker.runner import drive
from agents.models import Approval, Step
from tests.agents.admin.pages import INBOX, RUNS, page_of, words
from tests.support.agent_kit import grant, make_agent, results
from tests.support.model_server import call
from tools import ToolError, registry

pytestmark = pytest.mark.postgres


@pytest.fixture
def approver(client, staff):
    client.force_login(grant(staff, "steward.decide_approval"))
    return client


@pytest.fixture
def ask(server, paid):
    def start(user, memo=""):
        server.script(call("pay", amount=250, pin="s3cret", memo=memo), "Done.")
        return agents.run("helper", "Pay my bill, please.", user=user)

    make_agent("pay")
    return start


def post(client, approval, decision, **fields):
    return client.post(f"{INBOX}{approval.pk}/decide/", {"decision": decision, **fields}, follow=True)


def test_an_approver_sees_the_exact_action_but_not_the_log_and_approves_once(approver, ask, paid, owner):
    run = ask(owner, memo="to \u202eecila")
    (approval,) = run.approvals
    shown = words(approver.get(INBOX))
    assert all(text in shown for text in ("for owner", "250", "s3cret", "to \\u202eecila", "No worker"))
    assert "Pay my bill, please." in shown
    assert "See the run" not in shown
    assert "Approved: Pay" in words(post(approver, approval, "approve"))
    assert "no longer pending" in words(post(approver, approval, "reject"))
    drive(run.pk)
    assert paid == [250]
    decided = words(approver.get(INBOX, {"tab": "decided"}))
    assert "Approved staff" in decided
    assert "s3cret" not in decided


def test_the_model_gets_the_reason_for_a_rejection(approver, ask, paid, server, owner):
    run = ask(owner)
    assert post(approver, run.approvals[0], "").status_code == 400
    response = post(approver, run.approvals[0], "reject", reason="Too much", next="//example.com/")
    assert response.redirect_chain == [(INBOX, 302)]
    drive(run.pk)
    assert paid == []
    assert "Too much" in results(server.requests[-1])[0]["message"]


def test_nobody_approves_their_own_request(approver, ask, staff):
    run = ask(staff)
    assert 'value="approve"' not in approver.get(INBOX).text
    assert "someone else must approve it" in words(post(approver, run.approvals[0], "approve"))
    assert run.approvals


def test_other_staff_see_and_decide_nothing(client, ask, staff, owner):
    (approval,) = ask(owner).approvals
    Step.objects.filter(kind="tool").update(status="unknown")
    client.force_login(staff)
    assert "Nothing is waiting" in words(client.get(INBOX, {"tab": "unknown"}))
    assert client.get(f"{INBOX}{approval.pk}/change/").status_code == 404
    assert "No such approval" in words(post(client, approval, "approve"))
    refused = client.post(f"{INBOX}outcomes/{approval.step_id}/", {"finding": "happened"}, follow=True)
    assert "You need the permission" in words(refused)


def test_an_unknown_outcome_is_settled_once(approver, ask, staff, owner):
    run = ask(owner)
    step = run.steps.get(kind="tool")
    run.steps.filter(pk=step.pk).update(status="unknown")
    shown = words(approver.get(INBOX, {"tab": "unknown"}))
    assert f"{run.pk}-1" in shown
    assert "s3cret" not in shown
    url = f"{INBOX}outcomes/{step.pk}/"
    assert "on record" in words(
        approver.post(url, {"finding": "happened", "note": "In the ledger"}, follow=True)
    )
    assert "already" in words(approver.post(url, {"finding": "did_not_happen"}, follow=True))
    assert "The outcome of every action is known" in words(approver.get(INBOX, {"tab": "unknown"}))
    grant(staff, "steward.view_run")
    assert "It happened staff" in words(approver.get(page_of(run)))


def test_a_user_with_runs_and_approvals_can_be_deleted_in_the_admin(boss, ask, owner, django_user_model):
    run = ask(owner)
    assert boss.post(f"/admin/auth/user/{owner.pk}/delete/", {"post": "yes"}).status_code == 302
    assert not django_user_model.objects.filter(pk=owner.pk).exists()
    for url in (RUNS, page_of(run), f"{INBOX}?tab=decided", "/admin/steward/spending/?by=user"):
        assert "owner" not in words(boss.get(url)).replace("“owner”", "")


def test_an_approver_without_the_log_sees_what_became_of_the_action(approver, server, add_tool, owner):
    @add_tool(effect="external", approval="staff")
    def refund(amount: int):
        if amount > 100:
            raise ToolError("The card has <b>expired</b>.")

    make_agent("refund")
    for amount, outcome in [(60, "Done"), (600, "Not done: it failed The card has <b>expired</b>.")]:
        server.script(call("refund", amount=amount), "Over.")
        run = agents.run("helper", "Refund", user=owner)
        [approval] = run.approvals
        post(approver, approval, "approve")
        assert "Being carried out" in words(approver.get(INBOX, {"tab": "decided"}))
        drive(run.pk)
        assert outcome in words(approver.get(INBOX, {"tab": "decided"}))
    approver.force_login(owner)
    described = approver.get(f"/api/v1/approvals/{approval.pk}/").json()
    assert (described["outcome"], described["outcome_error"]) == ("failed", None)


def test_the_message_is_shown_only_while_it_is_needed_to_decide(approver, ask, owner):
    [approval] = ask(owner).approvals
    post(approver, approval, "approve")
    assert "Pay my bill" not in words(approver.get(INBOX, {"tab": "decided"}))


def test_of_several_selected_cards_a_refused_one_stops_no_other(approver, ask, server, owner, staff):
    cards = []
    for user in (staff, owner, owner, owner):
        server.reset()
        cards.append(ask(user).approvals[0].pk)
    several = f"{INBOX}several/"
    assert "Tick the cards first" in words(approver.post(several, {"decision": "approve"}, follow=True))
    shown = words(approver.post(several, {"decision": "approve", "approval": cards[:3]}, follow=True))
    assert "Approved: Pay (2)" in shown
    assert "someone else must approve it" in shown
    statuses = [Approval.objects.get(pk=card).status for card in cards]
    assert statuses == ["pending", "approved", "approved", "pending"]


def test_a_clerk_without_the_tools_permission_does_not_read_its_unknown_outcomes(approver, ask, owner):
    run = ask(owner, memo="For the roof")
    run.steps.filter(kind="tool").update(status="unknown")
    assert "For the roof" in words(approver.get(INBOX, {"tab": "unknown"}))
    registry.code_tools()["pay"].approver_permission = "shop.refund_order"
    assert "For the roof" not in words(approver.get(INBOX, {"tab": "unknown"}))
