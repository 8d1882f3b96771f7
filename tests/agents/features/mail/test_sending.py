import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.test import override_settings
from django.utils import timezone

import agents
from agents.features.mail import sending
from agents.features.mail.models import Mail, MailSetting
from agents.services.access import Actor
from agents.services.runs import approvals
from agents.testing import ScriptedModel, call
from project import environment
from tests.agents.admin.pages import words
from tests.support.agent_kit import grant, make_agent

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]

PAGE = "/admin/steward/mailsetting/"


def with_address(user, *permissions):
    user.email = f"{user.username}@example.com"
    user.save()
    return grant(user, *permissions)


@pytest.fixture
def manager(staff):
    MailSetting.objects.create(active=True, site_address="https://shop.example/")
    return with_address(staff, "steward.decide_approval", "shop.refund_order")


@pytest.fixture
def ask(add_tool, owner):
    @add_tool(effect="external", approval="staff", approver_permission="shop.refund_order")
    def refund(number: str):
        return "refunded"

    def start(user=owner):
        with ScriptedModel(call("refund", number="private-number")):
            return agents.run("helper", "private-message", user=user).approvals[0]

    make_agent("refund")
    return start


def work(*, later=False):
    """As a worker's chores do."""
    sending.gather()
    if later:
        Mail.objects.filter(status="pending").update(due_at=timezone.now())
    for thread in sending.queue.start_due():
        thread.join()


def test_only_those_who_may_decide_get_one_mail_with_a_link(ask, manager, teammate, outsider, mailoutbox):
    with_address(teammate, "steward.decide_approval")
    approval = ask(with_address(outsider, "steward.decide_approval", "shop.refund_order"))
    work()
    work(later=True)
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["staff@example.com"], "1 action waits for you")
    assert mail.body == f"Refund needs approval.\nhttps://shop.example/approvals/{approval.pk}/"


def test_what_follows_within_the_pause_is_gathered(ask, manager, mailoutbox, monkeypatch):
    monkeypatch.setattr(sending, "MOST_LINES", 2)
    for _ in range(4):
        ask()
        work()
    assert len(mailoutbox) == 1
    assert Mail.objects.get(status="pending").due_at > timezone.now() + timedelta(minutes=9)
    work(later=True)
    assert [mail.subject for mail in mailoutbox] == ["1 action waits for you", "4 actions wait for you"]
    assert mailoutbox[1].body.endswith("And 2 more.\nhttps://shop.example/admin/steward/approval/")


def test_nothing_is_sent_about_what_was_decided_meanwhile(ask, manager, mailoutbox):
    approval = ask()
    sending.gather()
    approvals.decide(Actor(manager), approval, approve=False)
    work()
    assert (mailoutbox, Mail.objects.get().result) == ([], "Not sent: nothing was left to do.")


def test_an_unknown_outcome_is_mailed_about(ask, manager, mailoutbox):
    approval = ask()
    approval.run.all_approvals.update(status="approved")  # a decision would start a worker on the same step
    approval.run.steps.filter(kind="tool").update(status="unknown")
    work()
    assert mailoutbox[0].body.endswith("was done.\nhttps://shop.example/admin/steward/approval/?tab=unknown")


def test_two_workers_send_it_once(ask, manager, mailoutbox):
    def gather(_):
        sending.gather()
        connections.close_all()

    ask()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(gather, range(4)))
    work(later=True)
    assert len(mailoutbox) == 1


def test_a_mail_outlasts_an_outage_which_the_dashboard_shows(ask, manager, boss, mailoutbox, monkeypatch):
    ask()
    with socket.socket() as unheard, monkeypatch.context() as patch:
        unheard.bind(("127.0.0.1", 0))
        patch.setenv("EMAIL_URL", f"smtp://127.0.0.1:{unheard.getsockname()[1]}")
        with override_settings(**environment.email("EMAIL_URL")):
            work()
    assert "not getting through: ConnectionRefusedError" in words(boss.get("/admin/steward/"))
    work(later=True)
    assert ["staff@example.com"] in [mail.to for mail in mailoutbox]
    assert "not getting through" not in words(boss.get("/admin/steward/"))


def test_it_is_off_until_a_superuser_switches_it_on(ask, manager, client, superuser, mailoutbox):
    MailSetting.objects.all().delete()
    ask()
    work()
    assert mailoutbox == []
    form = {"active": "on", "site_address": "https://shop.example", "pause_minutes": 5}
    client.force_login(manager)
    assert [client.post(each, form).status_code for each in (PAGE, f"{PAGE}1/change/")] == [403, 403]
    client.force_login(superuser)
    assert 'value="http://testserver/"' in client.get(PAGE).text
    assert "Give an address such as" in words(client.post(PAGE, form | {"site_address": "shop.example"}))
    for _ in range(2):
        assert "Mail to approvers is on." in words(client.post(PAGE, form, follow=True))
    work()
    assert "1 action waits for you" in words(client.get(PAGE))
