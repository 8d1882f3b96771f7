import json
import threading
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django import forms
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group
from django.db import connection, transaction

from agents.definitions.spec import AgentSpec
from agents.features import records
from agents.services.access import Actor
from agents.services.runs.starting import create_run
from agents.testing import ScriptedModel, finish
from tests.host.models import Account, Entry, Topic
from tests.support.agent_kit import grant, make_agent
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

MAPPING = {"title": "name", "kind": "kind"}
OUTPUT = {"name": "Salary", "kind": "Income"}


@pytest.fixture
def bot(owner):
    """Not staff."""
    return grant(owner, "host.change_entry", "host.change_topic", "host.change_account")


@pytest.fixture
def entry(bot):
    account = Account.objects.create(holder=bot, name="Main")
    account.members.add(bot)
    return Entry.objects.create(account=account, title="Unknown", amount=5)


def prepared(user, row, mapping=MAPPING):
    """The arguments before the output, with the snapshot as a JSON column gives it back."""
    source = records.Source.for_user(type(row), user)
    return source, str(row.pk), mapping, json.loads(json.dumps(source.read(row.pk).snapshot(mapping)))


def apply(arguments, output=OUTPUT):
    return records.apply(*arguments, output, by="the trigger triage", run="r1")


def stored(*names):
    return Entry.objects.values_list(*names).get()


def test_a_proposal_writes_nothing_and_applying_saves_as_the_admin_would(bot, entry):
    arguments = prepared(bot, entry)
    proposal = records.propose(*arguments, OUTPUT)
    assert [(each.before, each.after) for each in proposal.changes] == [
        ("Unknown", "Salary"),
        ("Expense", "Income"),
    ]
    assert (proposal.summary, stored("title")) == ("Would change: Title, Kind.", ("Unknown",))
    result = apply(arguments)
    assert records.Result.from_data(json.loads(json.dumps(result.as_data()))) == result
    assert stored("title", "kind", "notes") == ("Salary", "in", "owner saved title, kind")
    assert apply(arguments).summary == "Nothing to change."
    assert LogEntry.objects.values_list("user", "object_id", "change_message").get() == (
        bot.pk,
        str(entry.pk),
        "Changed title, kind by the trigger triage in run r1.",
    )


def test_a_field_that_was_changed_meanwhile_is_kept(bot, entry):
    arguments = prepared(bot, entry)
    Entry.objects.update(title="By hand")
    assert apply(arguments).summary == "Written: Kind. Kept, because it was changed meanwhile: Title."
    assert stored("title", "kind") == ("By hand", "in")


def test_numbers_moments_and_truths_are_compared_and_written_exactly(bot, entry):
    Entry.objects.update(booked_at=datetime(2025, 1, 1, 8, 0, 0, 123456, UTC))
    mapping = {"amount": "a", "booked_at": "b", "locked": "c", "risk": "d"}
    result = apply(prepared(bot, entry, mapping), {"a": 12.1, "b": "2025-03-04T05:06Z", "c": "no", "d": "3"})
    assert [each.state for each in result.changes] == ["changed", "changed", "same", "changed"]
    assert stored(*mapping) == (Decimal("12.10"), datetime(2025, 3, 4, 5, 6, tzinfo=UTC), False, 3)
    assert apply(prepared(bot, entry, {"booked_at": "b"}), {"b": None}).status == "written"
    assert stored("booked_at") == (None,)


@pytest.mark.parametrize(
    ("field", "output", "error"),
    [
        ("title", "Salary", "not an object"),
        ("title", {"other": 1}, "has no “v”"),
        ("title", {"v": ["a"]}, "a single text or number"),
        ("title", {"v": "x" * 51}, "at most 50 characters"),
        ("title", {"v": None}, "required"),
        ("title", {"v": "void"}, "A void entry has no amount."),
        ("kind", {"v": "Gift"}, "valid choice"),
        ("locked", {"v": "maybe"}, "true or false"),
        ("risk", {"v": 2.5}, "whole number"),
        ("booked_at", {"v": 7}, "Use YYYY-MM-DD"),
        ("notes", {"v": "Read-only for this user."}, "may not set notes"),
        ("removed", {"v": 1}, "does not exist or cannot be written"),
    ],
)
def test_a_bad_output_writes_nothing_and_says_why(bot, entry, field, output, error):
    before, arguments = list(Entry.objects.values()), prepared(bot, entry, {field: "v"})
    for result in (records.propose(*arguments, output), apply(arguments, output)):
        assert (result.status, error in result.error) == ("refused", True), result
    assert (list(Entry.objects.values()), LogEntry.objects.count()) == (before, 0)


@pytest.mark.parametrize(
    ("meanwhile", "error"),
    [
        (lambda bot: Entry.objects.all().delete(), "has been deleted"),
        (lambda bot: bot.host_shared_accounts.clear(), "may no longer see it"),
        (lambda bot: Entry.objects.update(locked=True), "may not change"),
        (lambda bot: bot.user_permissions.clear(), "may not change"),
        (lambda bot: type(bot).objects.update(is_active=False), "may not change"),
    ],
)
def test_the_row_and_the_rights_count_as_they_are_now(bot, entry, meanwhile, error):
    arguments = prepared(bot, entry)
    meanwhile(bot)
    assert error in apply(arguments).error
    assert not Entry.objects.filter(title="Salary").exists()


def test_a_failure_in_the_hosts_code_is_undone_and_spares_the_callers_transaction(bot, entry, monkeypatch):
    def save_related(*arguments):
        connection.cursor().execute("SELECT 1 FROM nowhere" if connection.vendor != "sqlite" else 1 / 0)

    monkeypatch.setattr(admin.site.get_model_admin(Entry), "save_related", save_related)
    with transaction.atomic():
        assert "own code failed" in apply(prepared(bot, entry)).error
        assert stored("title") == ("Unknown",)


def test_a_field_behind_a_password_input_is_neither_shown_nor_written(bot, entry, monkeypatch):
    class Form(forms.ModelForm):
        title = forms.CharField(widget=forms.PasswordInput)

    monkeypatch.setattr(admin.site.get_model_admin(Entry), "form", Form)
    assert apply(prepared(bot, entry)) == records.Result("refused", error="The user may not set title.")


def test_a_model_in_no_admin_takes_its_own_permissions(bot, outsider):
    topic = Topic.objects.create(name="Old")
    assert records.Source.for_user(Topic, outsider).read(topic.pk) is None
    assert apply(prepared(bot, topic, {"name": "name"})).status == "written"
    assert Topic.objects.get().name == "Salary"


@pytest.mark.django_db(transaction=True)
def test_an_edit_that_commits_while_the_write_waits_is_kept(bot, entry):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one writer at a time.")
    arguments, results = prepared(bot, entry), []

    def write():
        results.append(apply(arguments))
        connection.close()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    writer = threading.Thread(target=write)
    with transaction.atomic():
        Entry.objects.update(title="By hand")
        writer.start()
        wait_until(is_waiting)
    writer.join()
    assert ([each.state for each in results[0].changes], stored("title")) == (
        ["kept", "changed"],
        ("By hand",),
    )


def test_secrets_keys_and_closed_models_are_not_writable(owner):
    assert list(records.writable(Account)) == ["name", "iban", "balance", "tier"]
    assert records.writable(Group) == {}
    assert not {"password", "is_staff", "is_superuser"} & records.writable(type(owner)).keys()


@pytest.mark.parametrize(
    ("mapping", "schema", "problem"),
    [
        (["title"], None, "Give each field the key"),
        ({"account": "a"}, None, "Choose from: title, notes, kind"),
        ({"title": "a"}, {"type": "array"}, "not an object"),
        ({"title": "a"}, {"properties": {"b": {}, "c": True}}, "no key “a”. Choose from: b, c."),
        ({"title": "a"}, {"properties": {"a": {"type": "array"}}}, "several values"),
        ({"kind": "a"}, {"properties": {"a": {"enum": ["in", "expense", "gift"]}}}, "can be gift, which"),
        ({"kind": "a"}, {"properties": {"a": {"enum": ["in", "Expense"]}}}, ""),
        ({"kind": "a"}, {"type": "object"}, ""),
    ],
)
def test_a_mapping_is_checked_against_the_model_and_the_agent(mapping, schema, problem):
    found = records.problems(Entry, mapping, AgentSpec(name="sorter", output_schema=schema))
    assert [problem in each for each in found] == [True] * bool(problem)


SORT, SAY = {"agent": "structured"}, {"say": "Done."}


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([SORT, {"approval": "Fine?"}, {"wait": "1 day"}], ""),
        ([SORT, SAY | {"when": "{input.message} = x"}], ""),
        ([SORT, {"agent": "plain", "may_fail": True}], ""),
        ([{"tool": "calculate"}], ""),
        ([{"agent": "switched_off"}], ""),
        ([{"agent": "inner"}], ""),
        ([SORT, SAY], "no keys"),
        ([SORT, {"agent": "plain"}], "no keys"),
        ([SORT | {"for_each": "{input.data.all}"}], "no keys"),
        ([{"agent": "other"}], "no key “name”"),
    ],
)
def test_a_mapping_is_checked_against_the_steps_that_a_workflow_can_end_with(steps, problem):
    make_agent(name="structured", output_schema={"type": "object", "properties": {"name": {}}})
    make_agent(name="other", output_schema={"type": "object", "properties": {"title": {}}})
    make_agent(name="plain")
    make_agent(name="inner", steps=[SORT])
    found = records.problems(Entry, {"title": "name"}, AgentSpec(name="flow", steps=steps))
    assert [problem in each for each in found] == [True] * bool(problem)


def test_an_agent_without_a_schema_is_told_what_the_fields_take(bot, entry):
    arguments, agent = prepared(bot, entry), AgentSpec(name="sorter", audience="users")
    request = records.request_for(
        agent, "Sort.", arguments[0].read(entry.pk), fields=["kind"], mapping=MAPPING
    )
    assert json.loads(request.message.splitlines()[-1])["fields"] == {"kind": "Expense"}
    with ScriptedModel('{"name": "Salary", "kind": "gift"}', json.dumps(OUTPUT)):
        run = finish(create_run(Actor(bot), request))
    assert run.spec["output_schema"]["properties"]["kind"] == {
        "type": "string",
        "enum": ["in", "out", "Income", "Expense"],
        "description": "Kind. in = Income, out = Expense",
    }
    assert (run.untrusted, apply(arguments, run.data).status) == ("a row of host.entry", "written")


def test_a_workflow_takes_the_row_as_data_and_keeps_its_own_output(bot, entry):
    steps = [
        {
            "key": "sum",
            "tool": "calculate",
            "args": {"operation": "add", "a": 2, "b": "{input.data.fields.risk}"},
        }
    ]
    record, agent = (
        prepared(bot, entry)[0].read(entry.pk),
        AgentSpec(name="flow", audience="users", steps=steps),
    )
    run = finish(create_run(Actor(bot), records.request_for(agent, "Add.", record, mapping={"risk": "risk"})))
    assert (run.status, run.spec["output_schema"], "2" in run.answer_or_data) == ("succeeded", None, True)
