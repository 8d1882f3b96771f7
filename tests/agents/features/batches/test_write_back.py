"""A bulk run's write-back, estimate and cap, through its pages."""

import csv
import io
import json
import re
import threading
from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client
from django.utils import timezone

from agents.features.batches.models import Batch, BatchRow
from agents.models import Budget, Preset, Run
from agents.retention.purging import purge
from agents.testing import finish
from examples.shop.models import Ticket
from tests.agents.admin.pages import words
from tests.agents.features.batches.test_action import start, tickets, url
from tests.agents.retention.traces import where
from tests.support.agent_kit import grant, make_agent
from tests.support.model_server import fail
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

WRITE = {"written": ["staff_notes", "resolved"], "key_staff_notes": "note"}


@pytest.fixture(autouse=True)
def clerk(server, staff, client):
    """A call has 15 tokens and costs $1.50."""
    Preset.objects.update(input_price=100_000, output_price=100_000)
    server.respond = lambda body: json.dumps({"note": "<b>Call</b>", "resolved": True})
    make_agent()
    client.force_login(staff)
    return grant(staff, "shop.change_ticket")


def work():
    for run in Run.objects.filter(status="queued").order_by("created_at"):
        finish(run)


def all_shown(client):
    """What the button "Apply all" sends."""
    return {"all": re.search(r'name="all" value="([^"]+)"', client.get(url("change")).text)[1]}


def post(client, page, data=None):
    return words(client.post(url(page), data, follow=True))


def notes():
    return list(Ticket.objects.order_by("pk").values_list("staff_notes", flat=True))


def test_proposals_are_shown_and_then_applied_once(client, clerk, owner):
    rows = tickets(owner, "chosen", "edited", "deleted", "plain")
    start(client, rows, **WRITE)
    work()
    assert "<del>—</del> → <ins>&lt;b&gt;Call&lt;/b&gt;</ins>" in client.get(url("change")).text
    assert "Select the rows" in post(client, "apply", {"run": "nonsense"})
    everything, chosen = all_shown(client), BatchRow.objects.get(label="chosen").run_id
    assert "Rows written: 1." in post(client, "apply", {"run": chosen})
    assert notes() == ["<b>Call</b>", "", "", ""]
    assert LogEntry.objects.values_list("user", "change_message").get() == (
        clerk.pk,
        f"Changed staff_notes, resolved by the bulk run {Batch.objects.get()} in run {chosen}.",
    )

    Ticket.objects.filter(subject="chosen").update(staff_notes="", resolved=False)  # undone by hand
    Ticket.objects.filter(subject="edited").update(staff_notes="Mine")
    rows[2].delete()
    page = post(client, "apply", everything)
    assert "Rows written: 2. Rows in which a field was kept, because it was changed meanwhile: 1." in page
    assert "Deleted: The row has been deleted" in page
    assert (notes(), LogEntry.objects.count()) == (["", "Mine", "<b>Call</b>"], 3)
    assert "applied already" in post(client, "apply", {"run": chosen})
    table = {line[1]: line[-1] for line in csv.reader(io.StringIO(client.get(url("export")).text))}
    assert table["edited"] == "Written: Resolved. Kept, because it was changed meanwhile: Staff notes."


def test_apply_all_leaves_a_row_that_finished_after_the_page_was_shown(client, owner):
    start(client, tickets(owner, "late", "early"), **WRITE)
    finish(BatchRow.objects.get(label="early").run)
    shown = all_shown(client)
    work()
    post(client, "apply", shown)
    assert notes() == ["", "<b>Call</b>"]


def test_a_reader_of_the_log_neither_sees_nor_writes_nor_uses_up_a_row(client, owner, teammate):
    tickets(owner, "a")
    Ticket.objects.update(staff_notes="Confidential")
    start(client, list(Ticket.objects.all()), sent=["subject"], tokens=999, **WRITE)
    work()
    shown, reader = all_shown(client), Client()
    type(teammate).objects.filter(pk=teammate.pk).update(is_staff=True)
    reader.force_login(grant(teammate, "steward.view_run"))
    page = post(reader, "apply", shown)
    assert ("may not change this row" in page, "Confidential" in page) == (True, False)
    assert "Only the person who started" in post(reader, "cap", {"tokens": 5})
    assert "Confidential" in post(client, "apply", shown)
    assert (notes(), "Confidential" in reader.get(url("change")).text) == (["<b>Call</b>"], False)


@pytest.mark.django_db(transaction=True)
def test_two_people_at_once_write_each_row_once(client, owner, superuser):
    start(client, tickets(owner, *"abcdef"), **WRITE)
    wait_until(lambda: Run.objects.filter(status="succeeded").count() == 6)  # by this process's own worker
    shown, address, other, together = all_shown(client), url("apply"), Client(), threading.Barrier(2)
    other.force_login(superuser)

    def click(browser):
        together.wait()
        browser.post(address, shown)
        connection.close()

    threads = [threading.Thread(target=click, args=[each]) for each in (client, other)]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    assert LogEntry.objects.count() == 6
    assert [row.applied["status"] for row in BatchRow.objects.all()] == ["written"] * 6


def test_a_mapping_that_cannot_work_starts_nothing_and_keeps_the_form(client, clerk, owner):
    make_agent(name="typed", output_schema={"type": "object", "properties": {"topic": {}}})
    rows = tickets(owner, "a")
    page = start(client, rows, agent="typed", instruction="Keep me.", **WRITE).text
    assert all(text in page for text in ("no key “note”. Choose from: topic.", "Keep me.", 'value="note"'))
    assert "valid choice" in start(client, rows, written=["customer"]).text
    clerk.user_permissions.clear()
    grant(clerk, "shop.view_ticket")
    assert "valid choice" in start(client, rows, **WRITE).text
    assert Run.objects.count() == 0


def test_a_retried_row_is_compared_with_what_its_new_run_read(client, owner, server):
    start(client, tickets(owner, "a"), **WRITE)
    server.script(fail(401))
    work()
    Ticket.objects.update(staff_notes="Since")
    post(client, "retry")
    work()
    post(client, "apply", all_shown(client))
    assert notes() == ["<b>Call</b>"]


def test_the_estimate_starts_nothing_and_says_what_it_does_not_know(client, owner):
    rows = tickets(owner, "a", "b")
    reply = start(client, rows, estimate=1, instruction="x" * 4000)
    figures = reply.context["form"].estimate()
    assert 1000 < figures.input_tokens < 1100
    tokens = 2 * (figures.input_tokens + 300)
    assert f"About {tokens:,} tokens · ${tokens / 10:,.2f}" in words(reply)
    assert ("one call to test-model for each row" in words(reply), Run.objects.count()) == (True, 0)
    start(client, rows[:1])
    work()
    assert "latest bulk rows took: 30 tokens · $3.00" in words(start(client, rows, estimate=1))
    Preset.objects.update(input_price=None, output_price=None)
    assert "cost unknown, since test-model has no price" in words(start(client, rows, estimate=1))
    assert "Give the cap in tokens" in words(start(client, rows, cost="5"))
    Preset.objects.all().delete()
    assert "has no model yet" in words(start(client, rows, estimate=1))
    assert Batch.objects.count() == 1


def test_a_cap_stops_only_this_bulk_run_and_is_raised_to_retry_the_rest(client, owner):
    def failures():
        work()
        return BatchRow.objects.filter(run__error_code="budget_exceeded").count()

    rows = tickets(owner, *"abcde")
    start(client, rows)
    assert "has no cap" in post(client, "cap", {"tokens": 5})
    start(client, rows, cost="3")
    assert (failures(), Run.objects.exclude(job="").count()) == (3, 5)
    assert "100% of the cap is used" in post(client, "retry")
    assert Run.objects.count() == 10
    assert "US dollars: Ensure" in post(client, "cap", {"cost": "-1"})
    assert "50% of the cap is used" in post(client, "cap", {"cost": "6"})
    assert "started again: 3" in post(client, "retry")
    assert failures() == 1
    assert "cap was removed" in post(client, "cap")
    post(client, "retry")
    assert (failures(), Budget.objects.count()) == (0, 0)


@pytest.mark.parametrize("cause", ["deletion", "age"])
def test_the_cap_and_the_snapshots_go_with_the_bulk_run(client, clerk, owner, configure, cause):
    start(client, tickets(owner, "a"), tokens=99, **WRITE)
    work()
    configure(KEEP_CONVERSATIONS_DAYS=1e-9)
    clerk.delete() if cause == "deletion" else purge()
    assert (Budget.objects.count(), BatchRow.objects.count()) == (0, 0)


def test_a_rows_values_go_with_its_runs_text_while_the_bulk_run_stays(client, owner, configure):
    rows = tickets(owner, "applied", "open", "recent")
    Ticket.objects.exclude(subject="recent").update(staff_notes="private")
    start(client, rows, **WRITE)
    work()
    post(client, "apply", {"run": BatchRow.objects.get(label="applied").run_id})
    Run.objects.exclude(batch_rows__label="recent").update(finished_at=timezone.now() - timedelta(days=9))
    configure(KEEP_CONVERSATIONS_DAYS=5)
    assert purge()["Values of rows in bulk runs"] == 2
    assert where("private") == set()
    assert all_shown(client) == {"all": str(BatchRow.objects.get(label="recent").run_id)}
