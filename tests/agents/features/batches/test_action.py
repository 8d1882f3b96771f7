import csv
import io

import pytest
from django import forms
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from agents import Output
from agents.features.batches.admin import run_agent
from agents.features.batches.models import Batch
from agents.models import Approval, Run, Step
from agents.retention.purging import purge
from agents.testing import ScriptedModel, call, fail, finish
from examples.shop.models import Ticket
from tests.agents.retention.traces import where
from tests.host.models import Account
from tests.support.agent_kit import grant, make_agent, notes

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

SCHEMA = {"type": "object", "properties": {"topic": {"type": "string"}, "score": {"type": "integer"}}}


@pytest.fixture(autouse=True)
def _preset(db):
    """A run keeps the presets that existed when it was queued."""
    with ScriptedModel():
        pass


@pytest.fixture
def clerk(staff, client):
    client.force_login(staff)
    return grant(staff, "shop.view_ticket", "host.view_account")


def tickets(customer, *subjects):
    return [Ticket.objects.create(customer=customer, subject=each, message="Help") for each in subjects]


def select(client, rows, **more):
    meta = rows[0]._meta
    data = {"action": "run_agent", "_selected_action": [row.pk for row in rows], **more}
    return client.post(reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist"), data, follow=True)


def start(client, rows, **changes):
    form = select(client, rows, index=0).context["form"]
    data = {
        "token": form["token"].value(),
        "agent": "helper",
        "instruction": "Triage.",
        "sent": form["sent"].value(),
    }
    return select(client, rows, **data | changes)


def work(*turns):
    with ScriptedModel(*turns) as model:
        for run in Run.objects.filter(status="queued").order_by("created_at"):
            finish(run)
    return model


def url(page):
    return reverse(f"admin:steward_batch_{page}", args=[Batch.objects.latest("created_at").pk])


def test_each_row_is_run_as_the_user_and_exported_as_columns(client, clerk, owner):
    make_agent(output_schema=SCHEMA)
    rows = tickets(owner, "<b>Late</b>", "=1+1")
    assert "0 of 2 finished" in start(client, rows, sent=["subject", "customer"]).text
    model = work('{"topic": "@sum", "score": -2}', '{"topic": "<i>post</i>", "score": 5}')
    asked = model.requests[0].messages[-1]["content"]
    assert all(part in asked for part in ("Triage.", "=1+1", "owner"))
    assert "Help" not in asked
    assert set(Run.objects.values_list("user", "untrusted", "conversation")) == {
        (clerk.pk, "a row of shop.ticket", None)
    }
    page = client.get(url("change")).text
    assert ("&lt;i&gt;post" in page, "<b>Late" in page, "2 of 2 finished" in page) == (True, False, True)
    table = list(csv.reader(io.StringIO(client.get(url("export")).text)))
    assert [line[1:6] for line in table] == [
        ["Row", "Status", "topic", "score", "Answer"],
        ["'=1+1", "succeeded", "'@sum", "-2", ""],
        ["<b>Late</b>", "succeeded", "<i>post</i>", "5", ""],
    ]


def test_only_what_the_admin_shows_this_user_is_sent(client, clerk, owner, monkeypatch, add_agent):
    received = []

    @add_agent()
    def helper(self, input, context):
        received.append(input.data["fields"])
        return Output("Seen.")

    class Form(forms.ModelForm):
        iban = forms.CharField(widget=forms.PasswordInput)

    def get_fields(request, account=None):
        return [
            "name",
            "iban",
            "api_token",
            "tier",
            "members",
            *(["holder"] if account.name == "open" else []),
        ]

    accounts = admin.site.get_model_admin(Account)
    for name, value in {"actions": [run_agent], "form": Form, "get_fields": get_fields}.items():
        monkeypatch.setattr(accounts, name, value)
    rows = [
        Account.objects.create(holder=owner, name=name, iban=f"hidden-{name}", api_token="hidden", balance=7)
        for name in ("closed", "open", "foreign")
    ]
    clerk.host_shared_accounts.add(*rows[:2])
    assert "valid choice" in start(client, rows, sent=["name", "api_token", "balance"]).text
    start(client, rows)
    work()
    common = {"tier": "Basic", "members": ["staff"]}
    assert received == [{"name": "open", "holder": "owner", **common}, {"name": "closed", **common}]


def test_a_users_password_is_never_offered(client, superuser, monkeypatch):
    monkeypatch.setattr(admin.site.get_model_admin(type(superuser)), "actions", [run_agent])
    client.force_login(superuser)
    page = select(client, [superuser], index=0)
    assert ("email" in page.context["form"]["sent"].value(), superuser.password in page.text) == (True, False)
    assert "password" not in page.context["form"]["sent"].value()


def test_mistakes_start_nothing_and_a_double_click_starts_once(client, clerk, owner, monkeypatch, configure):
    make_agent()
    make_agent(name="exclusive", audience="groups")
    rows = tickets(owner, "a", "b", "c")
    assert "Keep me." in start(client, rows, agent="exclusive", instruction="Keep me.").text
    assert "at least one field" in start(client, rows, sent=[]).text
    configure(MAX_RUNS_PER_MINUTE=2)
    assert "which is the limit" in start(client, rows).text
    monkeypatch.setattr(admin.site.get_model_admin(Ticket), "steward_max_rows", 2, raising=False)
    assert "2 rows at a time" in select(client, rows[:1], index=0, select_across=1).text
    assert (Batch.objects.count(), Run.objects.count()) == (0, 0)
    for _ in range(2):
        start(client, rows[:2], token="1" * 32)
    assert (Batch.objects.count(), Run.objects.count()) == (1, 2)


def test_retry_takes_failures_alone_and_reads_the_rows_afresh(client, clerk, owner, configure):
    make_agent()
    rows = tickets(owner, "long" * 50, "doubtful", "deleted", "broken", "fine")
    configure(MAX_MESSAGE_CHARS=300)
    assert "too long" in start(client, rows).text
    work("Fine.", *[fail("provider_auth")] * 3)
    Step.objects.filter(run__batch_rows__label="doubtful").update(status="unknown")
    Ticket.objects.filter(pk=rows[0].pk).update(subject="shortened")
    rows[2].delete()
    assert "started again: 2" in client.post(url("retry"), follow=True).text
    assert "started again: 0" in client.post(url("retry"), follow=True).text
    assert "shortened" in str(work("Mended.", "Short.").requests[1].messages)
    page = client.get(url("change")).text
    assert all(text in page for text in ("Fine.", "Mended.", "Short.", "has been deleted"))


def test_a_change_waits_for_the_starter_who_can_confirm_or_cancel(client, clerk, owner, sent):
    make_agent("note")
    start(client, tickets(owner, "a", "b"))
    work(call("note", text="first"), call("note", text="second"))
    decide = reverse("admin:steward_approval_decide", args=[Approval.objects.earliest("created_at").pk])
    assert (decide in client.get(url("change")).text, notes()) == (True, [])
    client.post(decide, {"decision": "approve"})
    work("Noted.")
    client.post(url("cancel"))
    assert sorted(Run.objects.values_list("status", flat=True)) == ["cancelled", "succeeded"]
    assert notes() == ["first"]


def test_others_see_it_only_if_they_read_the_log_and_cannot_steer_it(client, clerk, owner, teammate):
    make_agent()
    start(client, tickets(owner, "a", "b"))
    Run.objects.filter(batch_rows__label="a").update(status="failed")
    teammate.is_staff = True
    teammate.save()
    client.force_login(teammate)
    Batch.objects.create(user=teammate, created_at=clerk.date_joined)
    listing = reverse("admin:steward_batch_changelist")
    assert "Triage." not in client.get(listing).text
    replies = [
        *map(client.get, [url("change"), url("export")]),
        *map(client.post, [url("retry"), url("cancel")]),
    ]
    assert [reply.status_code for reply in replies] == [404] * 4
    grant(teammate, "steward.view_run")
    assert "Triage." in client.get(listing).text
    assert "Only the person who started" in client.post(url("retry"), follow=True).text
    assert "cancel_run" in client.post(url("cancel"), follow=True).text
    assert sorted(Run.objects.values_list("status", flat=True)) == ["failed", "queued"]


def test_the_pages_take_the_same_queries_for_more_rows(client, clerk, owner, sent):
    def queries(count):
        rows = tickets(owner, *"ab" * count)
        start(client, rows)
        work(*["Done.", call("note", text="x")] * count)
        with CaptureQueriesContext(connection) as made:
            select(client, rows, index=0)
            for page in (url("change"), url("export"), reverse("admin:steward_batch_changelist")):
                assert client.get(page).status_code == 200
        return len(made)

    make_agent("note")
    assert queries(1) == queries(4)


@pytest.mark.parametrize("cause", ["deletion", "age"])
def test_a_bulk_run_goes_with_its_starter_or_its_period(client, clerk, owner, configure, cause):
    make_agent()
    start(client, tickets(owner, "private"), instruction="private")
    configure(KEEP_CONVERSATIONS_DAYS=1e-9)
    assert purge()["Bulk runs"] == 0  # still queued
    work("private")
    clerk.delete() if cause == "deletion" else purge()
    assert where("private") == set()
