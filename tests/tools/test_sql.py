"""The prepared statements must mean what the ORM means."""

from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest
from django.db import IntegrityError, OperationalError, connection, models, transaction
from django.db.models.functions import Now
from django.forms.models import model_to_dict
from django.test.utils import isolate_apps
from django.utils import timezone

from agents.models import Run, Snapshot, Step
from tools.plumbing import sql

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def run(owner):
    Snapshot.of({"b": 1, "a": 2}).store()
    run = Run(
        agent="a",
        config=Snapshot.objects.get(),
        user=owner,
        message="100% '; --",
        cost=Decimal("0.0000000123"),
        estimated=True,
        data={"n": Decimal("12345678901234567890.5")},
    )
    sql.insert(run)
    return run


def test_a_row_reads_back_as_the_orm_reads_it(run):
    fetched = sql.first(Run, pk=str(run.pk), parent=None, message=run.message)
    assert model_to_dict(fetched) == model_to_dict(Run.objects.get()) == model_to_dict(run)
    assert (fetched.pk, fetched.user) == (run.pk, run.user)


def test_conditions_order_and_automatic_keys(run):
    steps = [Step(pk=7, run=run, position=position) for position in (2, 0, 1)]
    for step in steps:
        sql.insert(step)
    assert [step.pk for step in steps] == list(Step.objects.order_by("pk").values_list("pk", flat=True))
    assert sql.values(Step, ("position",), run=run.pk, position__gte=1, order="-position") == [[2], [1]]
    assert sql.select(Run, created_at__lt=timezone.now() - timedelta(minutes=1)) == []
    assert sql.select(Run, created_at__lte=timezone.now()) == [run]


def test_updates_are_conditional_and_can_add(run):
    assert sql.update(Run, {"pk": run.pk, "status": "running"}, {"answer": "no"}) == 0
    assert sql.update(Run, {"pk": run.pk}, {"cost": Decimal("1.5"), "revision": 2}, adding=True) == 1
    sql.insert(run, ignore_conflicts=True)
    assert Run.objects.values_list("answer", "cost", "revision").get() == ("", Decimal("1.5000000123"), 2)


def test_an_updated_row_comes_back_as_it_is_stored(run):
    assert sql.updated(Run, {"pk": run.pk, "status": "running"}, {"revision": 1}) is None
    for _ in range(3):  # PostgreSQL prepares a statement once it has come up before
        row = sql.updated(Run, {"pk": run.pk}, {"cost": Decimal("0.1"), "revision": 1}, adding=True)
        assert model_to_dict(row) == model_to_dict(Run.objects.get())
    assert (row.pk, row.cost, row.revision) == (run.pk, Decimal("0.3000000123"), 3)


def test_errors_are_djangos_own(run):
    with pytest.raises(IntegrityError), transaction.atomic():
        sql.insert(run)


def test_whoever_watches_queries_sees_these_too(run):
    seen = []
    with connection.execute_wrapper(lambda execute, text, *rest: seen.append(text) or execute(text, *rest)):
        assert sql.first(Run, pk=run.pk) == run
    assert len(seen) == 1


@pytest.mark.django_db(transaction=True)
def test_a_migration_under_a_prepared_statement_is_an_outage_that_passes(run):
    if connection.vendor != "postgresql":
        pytest.skip("only PostgreSQL prepares statements")

    for _ in range(3):
        sql.values(Run, ("via",))
    with psycopg.connect(connection.connection.info.dsn, autocommit=True) as other:
        other.execute("ALTER TABLE steward_run ALTER via TYPE varchar(21)")
        with pytest.raises(OperationalError):
            sql.values(Run, ("via",))
        connection.close()
        assert sql.values(Run, ("via",)) == [["code"]]
        other.execute("ALTER TABLE steward_run ALTER via TYPE varchar(20)")
    connection.close()
    connection.close_pool()


def test_constant_words_are_a_condition_and_other_text_is_refused(run):
    assert sql.select(Run, status__in=("queued", "running"), agent="a") == [run]
    assert sql.select(Run, status__in=("failed",)) == []
    with pytest.raises(ValueError, match="constant words"):
        sql.select(Run, status__in=("x') OR ('1'='1",))


@pytest.mark.django_db(transaction=True)
@isolate_apps("tests.host")
def test_an_insert_honours_pre_save_and_the_defaults_of_the_database():
    class Stamped(models.Model):  # noqa: DJ008
        made_at = models.DateTimeField(auto_now_add=True)
        seen_at = models.DateTimeField(db_default=Now())
        size = models.IntegerField(db_default=7)

        class Meta:
            app_label = "host"

    with connection.schema_editor() as editor:
        editor.create_model(Stamped)
    try:
        for row, size in ((Stamped(), 7), (Stamped(size=3), 3)):
            sql.insert(row)
            stored = Stamped.objects.get(pk=row.pk)
            assert (row.made_at, row.seen_at, row.size) == (stored.made_at, stored.seen_at, size)
            assert stored.size == size
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(Stamped)
