"""Which saves fire a trigger, and what that costs the host."""

import threading

import pytest
from django.core import serializers
from django.db import connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import F
from django.db.models.signals import post_save, pre_save
from django.test.utils import CaptureQueriesContext

from agents.features.triggers import chains, checking, saves, watched
from agents.features.triggers.models import Firing, Trigger
from examples.shop.models import Ticket
from tests.agents.features.triggers.kit import ON_TICKETS, make_trigger
from tests.host.models import Account, Topic

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
commits = pytest.mark.django_db(transaction=True)
ON_TOPICS = {"model": "host.Topic", "fields": ["name"]}


def keys(trigger=None):
    firings = trigger.firings if trigger else Firing.objects
    return list(firings.order_by("created_at").values_list("key", flat=True))


def test_a_new_row_fires_once_and_a_rollback_takes_the_firing_along(bot, new_ticket):
    make_trigger(bot, **ON_TICKETS)
    ticket = new_ticket()
    ticket.save()
    with transaction.atomic():
        new_ticket()
        transaction.set_rollback(True)
    assert keys() == [str(ticket.pk)]


@commits
def test_in_autocommit_the_row_does_not_commit_without_its_firing(bot, new_ticket, monkeypatch):
    def die(*arguments):
        raise SystemExit

    make_trigger(bot, **ON_TICKETS)
    monkeypatch.setattr(chains, "behind", die)
    with pytest.raises(SystemExit):
        new_ticket()
    assert not Ticket.objects.exists()


def test_a_fault_in_the_firing_leaves_the_save_and_its_transaction_whole(
    bot, new_ticket, monkeypatch, caplog
):
    make_trigger(bot, **ON_TICKETS)
    monkeypatch.setattr(chains, "behind", lambda run: connection.cursor().execute("SELECT * FROM nowhere"))
    new_ticket()
    assert (Ticket.objects.count(), keys()) == (1, [])
    assert "saved all the same" in caplog.text


def test_a_receivers_refusal_does_not_spoil_the_hosts_transaction(bot, new_ticket):
    def refuse(**arguments):
        raise ValueError("No.")

    make_trigger(bot, **ON_TICKETS)
    pre_save.connect(refuse, sender=Ticket)
    with pytest.raises(ValueError, match="No"):
        new_ticket()
    pre_save.disconnect(refuse, sender=Ticket)
    assert keys() == []


def test_a_receiver_that_saves_the_row_again_does_not_double_it(bot, new_ticket):
    def again(instance, created, **arguments):
        if created:
            instance.save()

    make_trigger(bot, **ON_TICKETS)
    post_save.connect(again, sender=Ticket)
    ticket = new_ticket()
    post_save.disconnect(again, sender=Ticket)
    assert keys() == [str(ticket.pk)]


def test_a_change_is_judged_by_the_stored_values(bot):
    sent = make_trigger(bot, "sent", event="change", **ON_TOPICS)
    chosen = make_trigger(bot, "chosen", event="change", watch=["margin"], **ON_TOPICS)
    topic = Topic.objects.create(name="Tea", margin=1)
    stale = Topic.objects.get()

    def counts(**values):
        fields = values.pop("only", None)
        vars(topic).update(values)
        topic.save(update_fields=fields)
        return len(keys(sent)), len(keys(chosen))

    assert counts() == (0, 0)
    assert counts(margin="1") == (0, 0)
    assert counts(name="Coffee", only=["margin"]) == (0, 0)
    assert counts(only=["name"]) == (1, 0)
    assert counts(margin=F("margin") + 1) == (1, 1)
    stale.save()  # it puts the old values back
    assert (len(keys(sent)), len(keys(chosen))) == (2, 2)


@commits
def test_two_saves_of_the_same_value_at_once_are_one_change(bot):
    def save():
        together.wait()
        Topic(pk=topic.pk, name="Coffee").save()
        connection.close()

    make_trigger(bot, event="change", **ON_TOPICS)
    topic, together = Topic.objects.create(name="Tea"), threading.Barrier(4)
    threads = [threading.Thread(target=save) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert keys() == [str(topic.pk)]


def test_the_filter_sees_the_row_as_it_is_saved(bot, new_ticket):
    make_trigger(bot, filter={"resolved": False, "customer__username": "owner"}, **ON_TICKETS)
    new_ticket(resolved=True)
    ticket = new_ticket()
    assert keys() == [str(ticket.pk)]


def test_a_change_fires_only_if_the_row_fits_the_filter_afterwards(bot, new_ticket):
    make_trigger(bot, watch=["resolved"], filter={"resolved": True}, **ON_TICKETS | {"event": "change"})
    ticket = new_ticket(resolved=True)

    def count(**values):
        vars(ticket).update(values)
        ticket.save()
        return len(keys())

    assert count(subject="It fits, but this is not watched") == 0
    assert count(resolved=False) == 0
    assert count(resolved=True) == 1


def test_bulk_writes_fixtures_migrations_and_a_trigger_that_is_off_fire_nothing(bot):
    make_trigger(bot, "new", event="create", **ON_TOPICS)
    make_trigger(bot, "changed", event="change", **ON_TOPICS)
    make_trigger(bot, "off", event="create", model="host.Account", fields=["name"], active=False)
    Topic.objects.bulk_create([Topic(name="Tea")])
    Topic.objects.update(name="Coffee")
    fixture = [{"model": "host.topic", "pk": 900, "fields": {"name": "Cocoa"}}]
    next(serializers.deserialize("python", fixture)).save()
    state = MigrationLoader(connection).project_state(("host", "0001_initial"))
    state.apps.get_model("host", "Topic").objects.create(name="Mate")
    Account.objects.create(holder=bot, name="Cash")
    assert (Topic.objects.count(), keys()) == (3, [])


@pytest.fixture
def relatives(transactional_db):
    """A proxy and a subclass of `Topic`."""
    meta = {"app_label": "host"}
    proxy = type(
        "Subject", (Topic,), {"__module__": __name__, "Meta": type("Meta", (), meta | {"proxy": True})}
    )
    fields = {"weight": models.IntegerField(default=0), "Meta": type("Meta", (), meta)}
    child = type("Chapter", (Topic,), {"__module__": __name__, **fields})
    with connection.schema_editor() as editor:
        editor.create_model(child)
    saves._watchable.cache_clear()
    yield proxy, child
    with connection.schema_editor() as editor:
        editor.delete_model(child)
    for name in ("subject", "chapter"):
        del Topic._meta.apps.all_models["host"][name]
    Topic._meta.apps.clear_cache()
    saves._watchable.cache_clear()


@commits
def test_proxies_and_subclasses_fire_too(bot, relatives):
    proxy, child = relatives
    on_topic = make_trigger(bot, "topic", event="create", **ON_TOPICS)
    on_proxy = make_trigger(bot, "proxy", event="create", model="host.Subject", fields=["name"])
    on_child = make_trigger(bot, "child", event="create", model="host.Chapter", fields=["name"])
    renamed = make_trigger(bot, "renamed", event="change", **ON_TOPICS)
    rows = [kind.objects.create(name="Tea") for kind in (Topic, proxy, child)]
    child(topic_ptr=rows[0], name="Coffee").save()  # the topic is not new, but its chapter is
    made = [str(row.pk) for row in rows]
    assert keys(on_topic) == keys(on_proxy) == made
    assert (keys(on_child), keys(renamed)) == ([made[2], made[0]], [made[0]])


def test_a_model_in_another_database_is_refused(bot, settings):
    class Router:
        def db_for_write(self, model, **hints):
            return "archive" if model is Topic else None

    settings.DATABASE_ROUTERS = [Router()]
    trigger = Trigger(name="t", agent="sorter", message="Sort it.", event="create", **ON_TOPICS)
    assert "host.Topic is in another database" in checking.obstacle(trigger)


def queries_of_a_save():
    with CaptureQueriesContext(connection) as queries:
        Topic.objects.create(name="Tea")
    return len(queries)


@commits
def test_a_model_without_a_trigger_costs_no_query_even_on_the_first_save(bot):
    make_trigger(bot, **ON_TICKETS)
    watched._list.reset()
    assert [queries_of_a_save(), queries_of_a_save()] == [1, 1]


def test_inside_a_test_no_thread_reads_and_a_rolled_back_trigger_is_forgotten(bot, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail("A thread was started."))
    with transaction.atomic():
        make_trigger(bot, event="create", **ON_TOPICS)
        assert queries_of_a_save() > 1
        transaction.set_rollback(True)
    assert queries_of_a_save() == 1


def from_another_process(bot):
    """It sends no signal here."""
    Trigger.objects.bulk_create([Trigger(name="t", agent="sorter", event="create", run_as=bot, **ON_TOPICS)])


@commits
def test_a_process_that_was_idle_learns_of_a_new_trigger_before_it_saves(bot):
    Topic.objects.create(name="Before")
    for reading in watched._list.readings:
        reading.done.wait(30)
    from_another_process(bot)
    for reading in watched._list.readings:
        reading.began -= watched.TRUST_SECONDS
    assert keys() == []
    topic = Topic.objects.create(name="After")
    assert keys() == [str(topic.pk)]


@commits
@pytest.mark.parametrize("reading", [lambda self: None, lambda self: self.done.set()], ids=["hangs", "fails"])
def test_without_a_second_connection_nothing_is_lost(bot, monkeypatch, reading):
    from_another_process(bot)
    watched._list.reset()
    monkeypatch.setattr(watched._Reading, "read_apart", reading)
    monkeypatch.setattr(watched, "WAIT_SECONDS", 0.01)
    topic = Topic.objects.create(name="Tea")
    assert keys() == [str(topic.pk)]


@commits
def test_saving_works_before_the_table_of_triggers_exists(monkeypatch, caplog):
    def rename(old, new):
        with connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE {old} RENAME TO {new}")

    rename("steward_trigger", "not_yet")
    try:
        watched._list.reset()
        with transaction.atomic():
            Topic.objects.create(name="Tea")
        assert [queries_of_a_save(), Topic.objects.count(), caplog.text] == [1, 2, ""]
    finally:
        rename("not_yet", "steward_trigger")
